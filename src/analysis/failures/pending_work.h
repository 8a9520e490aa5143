// Finds the work at the head of each stream when a process faulted or hung. A stream runs in order,
// so nothing behind that work can have started.
#pragma once

#include <map>

#include "report/profile.h"

namespace warpmeter::analysis {

struct PendingWork {
  StreamId stream;
  ShapeId kernel;                // null for a copy or a memset
  std::optional<CopyKind> copy;  // unset for a kernel or a memset
  StackId launch;                // of its call, which may be a graph's launch
  StackId node;                  // where it was captured into a graph, if that is known
  bool in_graph = false;
  std::size_t queued_behind = 0;
  // The recording or the time filter may have missed work that was ahead of it.
  bool may_not_be_first = false;
  Instant launched;
};

struct PendingStreams {
  std::vector<PendingWork> first_work;       // of each stream that has unfinished work
  std::vector<PendingWork> first_kernels;    // of each stream that has an unfinished kernel
  Instant last_progress = earliest_instant;  // the end of the last work that finished
};

std::map<ProcessId, PendingStreams> pending_work(const report::Profile& profile);

}  // namespace warpmeter::analysis

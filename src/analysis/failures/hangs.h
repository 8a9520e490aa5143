// Finds the processes that were making no progress when they were last seen.
#pragma once

#include "analysis/failures/pending_work.h"

namespace warpmeter::analysis {

struct Hang {
  static constexpr std::string_view id = "hang";

  Interval time;            // from the last progress until it was last seen
  bool is_stalled = false;  // It had GPU work outstanding. Otherwise only a call was blocked.
  // CUPTI reports no work as finished before all that was launched earlier. So of each GPU, only
  // the earliest launch is known to be unfinished. That of a graph may have work in several
  // streams.
  std::vector<PendingWork> work;
  std::size_t streams_unknown = 0;    // those whose work was launched later
  std::vector<UnfinishedCall> calls;  // the longest first
  std::vector<HostSample> threads;    // the last sample of each other thread that was still alive
};

std::map<ProcessId, Hang> find_hangs(const report::Profile& profile);

}  // namespace warpmeter::analysis

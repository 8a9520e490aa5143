// Finds the processes that were making no progress when they were last seen.
#pragma once

#include "analysis/failures/pending_work.h"

namespace warpmeter::analysis {

struct Hang {
  static constexpr std::string_view id = "hang";

  Interval time;            // from the last progress until it was last seen
  bool is_stalled = false;  // It had GPU work outstanding. Otherwise only a call was blocked.
  std::vector<PendingWork> work;
  std::vector<UnfinishedCall> calls;  // the longest first
  std::vector<HostSample> threads;    // the last sample of each other thread that was still alive
};

std::map<ProcessId, Hang> find_hangs(const report::Profile& profile);

}  // namespace warpmeter::analysis

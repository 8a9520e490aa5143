// Ties GPU work to the calls that asked for it.
#pragma once

#include <deque>

#include "report/profile.h"

namespace warpmeter::analysis {

// A call that gave the GPU work: one kernel or copy, or all of a graph's.
struct Launch {
  ProcessId process;
  std::uint32_t correlation = 0;
  ThreadId thread;
  ThreadId owner;  // the thread whose NVTX ranges it falls in: at first, its own
  StringId call;
  std::uint32_t range = 0;  // see Ranges::assign_innermost_ranges
  Instant called{};
  // Of the work whose times are known. With none, the start is after the end.
  Instant gpu_start = Instant::max();
  Instant gpu_end = Instant::min();
  Duration gpu_time{};  // the sum of their durations
};

// A deque grows without copying, which halves the peak for millions of them.
using Launches = std::deque<Launch>;

// Ordered by id. Work whose call was not recorded is left out.
Launches read_launches(const report::Profile& profile);

void sort_by_id(Launches& launches);
void sort_by_owner_and_time(Launches& launches);

// Searches launches that are ordered by id. Null if there is none.
Launch* find_launch(Launches& launches, ProcessId process, std::uint32_t correlation);

}  // namespace warpmeter::analysis

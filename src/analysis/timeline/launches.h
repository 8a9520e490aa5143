// Matches GPU work to the CUDA calls that launched it, by correlation id.
#pragma once

#include <deque>

#include "report/profile.h"

namespace warpmeter::analysis {

// A CUDA call that queued GPU work: one kernel, copy or memset, or all the nodes of a graph.
struct Launch {
  ProcessId process;
  std::uint32_t correlation = 0;
  ThreadId thread;
  ThreadId owner;  // the thread whose NVTX ranges apply; see Ranges::follow_autograd
  StringId call;
  std::uint32_t range = 0;  // see Ranges::assign_innermost_ranges
  Instant called;
  // These cover only the work that has a duration. If none has, gpu_start is after gpu_end.
  Instant gpu_start = Instant::max();
  Instant gpu_end = Instant::min();
  Duration gpu_time{};  // the sum of the durations
};

// A deque grows without copying, which halves the peak memory for millions of launches.
using Launches = std::deque<Launch>;

// Returns the launches ordered by id. Work whose call was not recorded is omitted.
Launches read_launches(const report::Profile& profile);

void sort_by_id(Launches& launches);
void sort_by_owner_and_time(Launches& launches);

// `launches` must be ordered by id. Returns null if no launch matches.
Launch* find_launch(Launches& launches, ProcessId process, std::uint32_t correlation);

}  // namespace warpmeter::analysis

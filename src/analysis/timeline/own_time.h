// The time that warpmeter itself took to count and measure launches, which is neither the program's
// work nor its idleness.
#pragma once

#include <map>

#include "report/profile.h"

namespace warpmeter::analysis {

// For each launch with probes or hardware counters: from the start of its call until both the call
// and its kernel have ended. The intervals may overlap each other, and the program's GPU work.
std::map<ProcessId, std::vector<Interval>> own_times(const report::Profile& profile);

}  // namespace warpmeter::analysis

// The times at which processes were recording.
#pragma once

#include <set>
#include <vector>

#include "report/profile.h"

namespace warpmeter::analysis {

// Returns the times within `bounds` at which any of `processes` was recording. A process with no
// capture windows was recording throughout.
std::vector<Interval> capture_windows(const std::set<ProcessId>& processes,
                                      const std::vector<WindowEdge>& edges,
                                      Interval bounds = {earliest_instant, latest_instant});

// Whether the options let CUDA run before the first window opened. Any other run has a window too,
// which opens as CUDA starts.
bool may_start_late(const report::Profile& profile);

}  // namespace warpmeter::analysis

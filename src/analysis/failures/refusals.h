// Tells the refused request for memory that ended a process from those that programs survive:
// PyTorch empties its cache and asks again, cuDNN tries workspaces, and scripts try batch sizes.
#pragma once

#include <map>

#include "analysis/failures/failed_calls.h"

namespace warpmeter::analysis {

struct Refusals {
  std::int64_t count = 0;
  // Its kind of memory is unknown if the report has only the call that failed.
  FailedAllocation last;
  std::int64_t launches_after = 0;  // of kernels and graphs; counted in full only if `is_fatal`
  bool is_fatal = false;
};

std::map<ProcessId, Refusals> find_refusals(const report::Profile& profile,
                                            const std::vector<FailedCalls>& failed);

// Returns how the run that this process was a part of ended, if the report says.
std::optional<RunEnd> end_of_run(const report::Profile& profile, ProcessId process);

}  // namespace warpmeter::analysis

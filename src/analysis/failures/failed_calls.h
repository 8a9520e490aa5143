// The CUDA calls that returned an error, apart from the results that programs expect.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// The calls of one function in one process that returned one error.
struct FailedCalls {
  ProcessId process;
  std::int64_t count = 0;
  ApiCall first;  // to return
  ApiCall last;
};

// They are in the order in which each first returned.
std::vector<FailedCalls> failed_calls(const report::Profile& profile);

}  // namespace warpmeter::analysis

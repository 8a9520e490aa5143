// The counting self-test. Before the user's kernels are instrumented on a new combination of GPU
// architecture and driver, a kernel with known counts must be counted correctly there.
//
//   self_test          caches the result, and answers the collector's requests for it
//   self_test_process  runs the kernel in a child process under the collector, and checks the
//   counts self_test_kernel   is that child process: the kernel's PTX and its expected counts
#pragma once

#include <optional>

#include "capture/self_test_request.h"

namespace warpmeter::run::self_test {

// A result is the reason why counting cannot be used, or an empty string if the test passed.

// Returns nullopt if no result is cached for this architecture, driver and warpmeter version.
std::optional<std::string> cached_result(const capture::SelfTestRequest& request);

// The result is cached, unless the test could not be run at all. Its captures go under `scratch`.
std::string run_and_cache(const capture::SelfTestRequest& request, const Path& scratch);

// Answers the profiled processes that are waiting for a result before they count. Never throws.
void answer_requests(const Path& capture_folder);

}  // namespace warpmeter::run::self_test

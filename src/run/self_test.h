// Counts a kernel whose counts are known, in a child process, before an architecture and a driver
// are trusted with the user's kernels.
#pragma once

#include <optional>

#include "capture/self_test_request.h"
#include "doctor/trials.h"

namespace warpmeter::run {

struct TestTarget {
  int sm = 0;
  Path cupti;
  std::optional<int> ordinal;  // otherwise, the first GPU of that architecture
};

// For the doctor. They keep nothing, and never throw. Tracing may work and have a cause all the
// same.
doctor::TrialResult try_tracing(const TestTarget& target);
doctor::TrialResult try_counting(const TestTarget& target);

// Each gives the reason why nothing can be counted, or an empty text if it can.
std::optional<std::string> cached_self_test_result(const capture::SelfTestRequest& question);
// Keeps the verdict, unless the test could not be run at all. Its captures go under `scratch`.
std::string run_self_test(const capture::SelfTestRequest& question, const Path& scratch);

// Answers the processes that are waiting to count. It never throws.
void answer_self_test_requests(const Path& captures);

}  // namespace warpmeter::run

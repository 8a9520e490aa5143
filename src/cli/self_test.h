// Counts a kernel whose counts are known, in a child process, before an architecture and a driver
// are trusted with the user's kernels.
#pragma once

#include <optional>

#include "capture/permit.h"

namespace warpmeter::cli {

// Each gives the reason why nothing can be counted, or an empty text if it can.
std::optional<std::string> cached_verdict(const capture::Question& question);
// Keeps the verdict, unless the test could not be run at all. Its captures go under `scratch`.
std::string run_self_test(const capture::Question& question, const Path& scratch);

// Answers the processes that are waiting to count. It never throws.
void answer_questions(const Path& captures);

}  // namespace warpmeter::cli

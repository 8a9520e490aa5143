// How a process asks `warpmeter run` whether it may count on a GPU, by files in the captures
// folder. The self-test needs that process's CUPTI, but must not be its child, which it might
// notice.
#pragma once

#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace warpmeter::capture {

struct Question {
  int sm = 0;
  std::string driver;  // differs between any two builds
  Path cupti;
};

// Waits for the answer: the reason why not, or nothing.
std::string ask_to_count(const Path& directory, const Question& question, Nanos patience);

std::vector<Question> open_questions(const Path& directory);
void answer(const Path& directory, const Question& question, const std::string& refusal);

}  // namespace warpmeter::capture

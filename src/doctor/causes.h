// What each cause of failed or incomplete profiling means, and what to do about it.
#pragma once

#include <span>
#include <string_view>

namespace warpmeter::doctor {

struct Cause {
  std::string_view id;
  std::string_view summary;
  std::string_view fix;
  std::string_view check;      // how to tell it from other causes of the same message
  std::string_view meanwhile;  // a command of ours that works in spite of it
};

std::span<const Cause> all_causes();

// Null for a cause that only a later warpmeter knows.
const Cause* find_cause(std::string_view id);

}  // namespace warpmeter::doctor

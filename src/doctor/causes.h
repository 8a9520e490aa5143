// What each cause of failed or incomplete profiling means, and what to do about it.
#pragma once

#include <span>
#include <string_view>

namespace warpmeter::doctor {

struct Cause {
  std::string_view id;
  std::string_view summary;
  std::string_view fix;
  std::string_view check;            // how to distinguish it from other causes of the same error
  std::string_view workaround;       // a warpmeter command that works despite the problem
  bool needs_administrator = false;  // the fix needs root or the host's owner on every machine
};

std::span<const Cause> all_causes();

// Returns null for an unknown id, which a report from a newer warpmeter may contain.
const Cause* find_cause(std::string_view id);

}  // namespace warpmeter::doctor

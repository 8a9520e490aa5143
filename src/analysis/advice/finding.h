// Something worth fixing, and what that could save.
#pragma once

#include <string>
#include <vector>

#include "model/context.h"

namespace warpmeter::advice {

struct Finding {
  std::string_view rule;  // an id from rules.cpp
  std::string subject;    // a kernel or a direction, where a rule has a finding for each
  double saving = 0;      // in nanoseconds, at most
  double once = 0;        // how much of that lies outside the steady state
  std::string summary;
  std::vector<std::string> evidence;

  // Filled in by `advise`.
  std::string_view next_step;
  double share = 0;  // of the steady state, or of the whole run if `is_one_off`
  ProcessId process;
  std::size_t processes = 1;  // that have it; the figures are those of the worst

  [[nodiscard]] bool is_one_off() const { return once > saving / 2; }
};

using Findings = std::vector<Finding>;

inline double real(Duration time) { return static_cast<double>(time.count()); }

}  // namespace warpmeter::advice

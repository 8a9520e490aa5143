// What to fix first.
#pragma once

#include "analysis/advice/finding.h"
#include "analysis/timeline/ranks.h"

namespace warpmeter::advice {

struct Advice {
  // Of the process whose work lasted longest. None if nothing was on the timeline.
  std::optional<Interval> whole;
  std::optional<Interval> steady;  // none if nothing recurs
  Findings findings;               // the largest saving first
};

// `job` is the profile's, or empty for a single process.
Advice advise(const report::Profile& profile, const analysis::Job& job);

}  // namespace warpmeter::advice

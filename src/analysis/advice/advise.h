// Runs every rule on a profile, and ranks the findings by the time that a fix could save.
#pragma once

#include "analysis/advice/finding.h"
#include "analysis/attribution/attribution.h"
#include "analysis/failures/failures.h"

namespace warpmeter::advice {

// The intervals are from the process whose GPU work spans the longest time.
struct Advice {
  std::optional<Interval> whole;   // Empty if the timeline has no GPU work.
  std::optional<Interval> steady;  // Empty if no kernel repeats.
  bool has_tensor_sizes = false;
  bool has_judged_kernels = false;  // Some launch has the metrics that a rule needs.
  Findings findings;                // sorted by saving, largest first
  analysis::Failures failures;      // If one of them ended the run, there are no findings.

  [[nodiscard]] bool has_judged_anything() const {
    return !failures.ended_run && (whole || has_judged_kernels);
  }
};

// The findings refer to the profile's ids and strings, so it must outlive them.
Advice advise(const report::Profile& profile, const analysis::Attribution& attribution);

}  // namespace warpmeter::advice

// Count, total, median and spread of a set of durations or sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"

namespace warpmeter::analysis {

struct Statistics {
  std::int64_t count = 0;     // with those that could not be measured
  std::int64_t measured = 0;  // all that follows is over these, and means nothing if there are none
  std::int64_t total = 0;     // stops at the largest value rather than overflow
  std::int64_t min = 0;
  std::int64_t max = 0;
  double mean = 0;
  double median = 0;
  double deviation = 0;    // of a sample, as in nsys: divided by n - 1
  double middle_half = 0;  // from the lower quartile to the upper
};

class Samples {
 public:
  // No value is negative.
  void add(std::int64_t value) { values_.push_back(value); }
  void add(std::optional<Duration> duration);
  void reserve(std::size_t count) { values_.reserve(count); }

  [[nodiscard]] Statistics summarize() &&;

 private:
  std::vector<std::int64_t> values_;
  std::int64_t unmeasured_ = 0;
};

// For values that are not negative.
std::int64_t saturating_add(std::int64_t first, std::int64_t second);

}  // namespace warpmeter::analysis

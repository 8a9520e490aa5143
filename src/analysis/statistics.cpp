#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace warpmeter::analysis {

std::int64_t saturating_add(std::int64_t first, std::int64_t second) {
  return first + std::min(second, std::numeric_limits<std::int64_t>::max() - first);
}

void Samples::add(std::optional<Duration> duration) {
  if (duration) {
    add(duration->count());
  } else {
    ++unmeasured_;
  }
}

Statistics Samples::summarize() && {
  std::vector<std::int64_t> values = std::move(values_);
  const std::int64_t size = std::ssize(values);
  Statistics result{.count = size + unmeasured_, .measured = size};
  if (size == 0) return result;

  long double sum = 0;
  for (const std::int64_t value : values) {
    sum += value;
    result.total = saturating_add(result.total, value);
  }
  const long double mean = sum / size;
  long double squares = 0;
  for (const std::int64_t value : values) squares += (value - mean) * (value - mean);
  result.mean = static_cast<double>(mean);
  if (size > 1) result.deviation = static_cast<double>(std::sqrt(squares / (size - 1)));

  const auto middle = values.begin() + size / 2;
  std::nth_element(values.begin(), middle, values.end());
  const std::int64_t below = size % 2 == 0 ? *std::max_element(values.begin(), middle) : *middle;
  result.median = (static_cast<double>(below) + static_cast<double>(*middle)) / 2;
  const auto lower = values.begin() + size / 4;
  const auto upper = values.begin() + size * 3 / 4;
  std::nth_element(values.begin(), lower, middle);
  std::nth_element(middle, upper, values.end());
  result.middle_half = static_cast<double>(*upper - *lower);
  result.min = std::ranges::min(values);
  result.max = std::ranges::max(values);
  return result;
}

}  // namespace warpmeter::analysis

// Narrows a profile to a stretch of time, as nsys's --filter-time and --filter-nvtx do.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// Both throw UsageError for text of another form.

// "[START]/[END]", each in nanoseconds unless it has a unit.
Interval parse_time_filter(std::string_view text);

struct RangeFilter {
  // "NAME[@DOMAIN][/INDEX]"
  static RangeFilter parse(std::string_view text);

  std::string whole;  // a range whose name has an @ or a / in it is found by this
  std::string name;
  std::optional<std::string> domain;
  std::size_t index = 0;  // among the ranges of that name, in order of time
};

// Each report is narrowed to its own instance of the range. Throws if one has none.
void limit_to_range(report::Profile& profile, const RangeFilter& filter);

}  // namespace warpmeter::analysis

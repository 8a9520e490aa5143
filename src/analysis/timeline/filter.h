// Restricts a profile to an interval of time, as nsys's --filter-time and --filter-nvtx do.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// Parses "[START]/[END]". A time without a unit is in nanoseconds. Throws UsageError if the text
// is malformed.
Interval parse_time_filter(std::string_view text);

struct RangeFilter {
  // Parses "NAME[@DOMAIN][/INDEX]". Throws UsageError if the text is empty.
  static RangeFilter parse(std::string_view text);

  std::string full_text;  // matches a range whose name itself contains @ or /
  std::string name;
  std::optional<std::string> domain;
  std::size_t index = 0;  // among the matching ranges, ordered by start time
};

// Restricts each report to its own instance of the range. Throws Error if a report lacks it.
void limit_to_range(report::Profile& profile, const RangeFilter& filter);

}  // namespace warpmeter::analysis

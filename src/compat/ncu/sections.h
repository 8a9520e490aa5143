// ncu's sections and sets, as lists of metrics.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::ncu {

// As an entry's unit, this leaves the unit column blank.
inline constexpr std::string_view unitless = "-";

struct Entry {
  std::string_view label;
  std::string_view metric;  // a name that --metrics accepts
  std::string_view unit;    // empty to use the unit of the metric value
};

struct Section {
  std::string_view id;
  std::string_view title;
  std::string_view sets;  // space-separated
  std::span<const Entry> entries;
};

std::span<const Section> all_sections();
// An extra section of counted metrics, shown for a launch whose hardware counters were unavailable.
const Section& counted_section();

// The sections and individual metrics to collect or print.
struct Contents {
  std::vector<const Section*> sections;
  Words metrics;  // in addition to the sections' metrics

  [[nodiscard]] bool empty() const { return sections.empty() && metrics.empty(); }
  // Returns `metrics` and the sections' metrics, comma-separated.
  [[nodiscard]] std::string metric_list() const;
};

// Reads --set, --section and --metrics. Throws UsageError.
Contents contents_of(CommandLine& line);

}  // namespace warpmeter::compat::ncu

// ncu's sections and sets, as lists of metrics.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::ncu {

inline constexpr std::string_view unitless = "-";

struct Entry {
  std::string_view label;
  std::string_view metric;  // as --metrics takes it
  std::string_view unit;    // if it is not that of the reading
};

struct Section {
  std::string_view id;
  std::string_view title;
  std::string_view sets;  // between spaces
  std::span<const Entry> entries;
};

std::span<const Section> all_sections();
// What probes can say of a launch whose sections need hardware counters that were not to be had.
const Section& counted_section();

struct Contents {
  std::vector<const Section*> sections;
  Words metrics;  // besides theirs

  [[nodiscard]] bool empty() const { return sections.empty() && metrics.empty(); }
  // All of both, between commas.
  [[nodiscard]] std::string metric_list() const;
};

// What --set, --section and --metrics ask for. Throws UsageError.
Contents contents_of(CommandLine& line);

}  // namespace warpmeter::compat::ncu

// Arranges the metric values of a profile's launches into ncu's sections.
#pragma once

#include "compat/ncu/sections.h"
#include "wording/verdict.h"

namespace warpmeter::compat::ncu {

// The title of the section that holds the metrics requested with --metrics.
inline constexpr std::string_view command_line_section = "Command line profiler metrics";

struct MetricRow {
  std::string_view section;  // the section's title
  std::string label;
  std::string metric;
  std::string unit;
  std::optional<double> value;
};

// The results of one launch.
struct Result {
  Shape kernel;
  Stream stream;
  std::vector<MetricRow> metric_rows;         // the rows of a section are adjacent
  std::vector<wording::VerdictItem> verdict;  // empty unless sections were requested
};

// If `contents` is empty, the results hold every section and metric that was recorded.
std::vector<Result> results_of(const report::Profile& profile, Contents contents);

}  // namespace warpmeter::compat::ncu

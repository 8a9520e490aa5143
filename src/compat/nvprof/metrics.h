// nvprof's metrics, with the descriptions and value formats that nvprof prints.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::nvprof {

enum class ValueFormat : std::uint8_t {
  count,
  real,
  percent,
  fraction,  // 0 to 1, where warpmeter has a percentage
  level,     // 0 to 10, as in "Low (2)", where warpmeter has a percentage
  rate,      // bytes per second
};

struct Metric {
  std::string_view name;
  ValueFormat format = ValueFormat::real;
  std::string_view title;
  std::string_view ncu_name;  // set if warpmeter knows the metric only by ncu's name

  // The name to pass to `warpmeter run --metrics`.
  [[nodiscard]] std::string_view request_name() const { return ncu_name.empty() ? name : ncu_name; }
};
using Metrics = std::vector<Metric>;

std::span<const Metric> all_metrics();

// Returns the metrics that --metrics requests. An nvprof metric that warpmeter lacks gets a note,
// and any other unknown name throws UsageError.
Metrics metrics_of(CommandLine& line);

// Returns nullopt if the name is neither in the nvprof table nor one of warpmeter's metrics.
std::optional<Metric> metric_named(std::string_view name);

}  // namespace warpmeter::compat::nvprof

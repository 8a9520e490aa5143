// nvprof's metrics: its titles for them, and how it spells their values.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::nvprof {

enum class Form : std::uint8_t {
  count,
  real,
  percent,
  fraction,  // of what is a percentage to us
  level,     // likewise: "Low (2)"
  rate,      // bytes a second
};

struct Metric {
  std::string_view name;
  Form form = Form::real;
  std::string_view title;
  std::string_view ncu_name;  // if we know it by no other

  [[nodiscard]] std::string_view spelling() const { return ncu_name.empty() ? name : ncu_name; }
};
using Metrics = std::vector<Metric>;

std::span<const Metric> all_metrics();

// Those that --metrics asks for. One that nvprof has and we lack gets a note; anything else is a
// UsageError.
Metrics metrics_of(CommandLine& line);

// None if neither nvprof's table nor ours has it.
std::optional<Metric> metric_named(std::string_view name);

}  // namespace warpmeter::compat::nvprof

#include "analysis/metrics/metrics.h"

#include <array>

#include "base/text.h"

namespace warpmeter::analysis {

std::string_view label(ValueSource source) {
  return std::array{"missing",  "counted",        "counted-in-part", "derived", "derived-in-part",
                    "hardware", "hardware-mixed", "modelled",        "timed",   "counted-regrouped"}
      .at(static_cast<std::size_t>(source));
}

bool Metric::is_per_thread() const {
  return name.starts_with("flop_count") ||
         (contains(ncu_name, "thread_inst_executed") && ncu_name.ends_with(".sum"));
}

bool Metric::is_in_hardware() const {
  return basis != Basis::shape && !ncu_name.empty() && !contains(ncu_name, "sass_");
}

ValueSource Metric::source() const {
  if (is_counted()) return ValueSource::counted;
  if (basis == Basis::model) return ValueSource::modelled;
  return basis == Basis::hardware ? ValueSource::hardware : ValueSource::derived;
}

std::span<const Metric> all_metrics() {
  static const std::vector<Metric> all = [] {
    std::vector<Metric> joined;
    for (const auto& [table, basis] : {std::pair{instruction_metrics(), Basis::instructions},
                                       {access_metrics(), Basis::accesses},
                                       {shape_metrics(), Basis::shape},
                                       {time_metrics(), Basis::time},
                                       {modelled_metrics(), Basis::model},
                                       {hardware_metrics(), Basis::hardware}}) {
      for (const Metric& metric : table) joined.emplace_back(metric).basis = basis;
    }
    return joined;
  }();
  return all;
}

std::vector<std::string> sets_with(const Metric& metric) {
  const std::vector<std::string_view> sets = split(metric.sets, ' ');
  return {sets.begin(), sets.end()};
}

}  // namespace warpmeter::analysis

#include "analysis/metrics/metrics.h"

#include "base/text.h"

namespace warpmeter::analysis {

bool Metric::is_in_hardware() const {
  return basis != Basis::shape && !ncu_name.empty() && !contains(ncu_name, "sass_");
}

std::string_view Metric::source() const {
  if (is_counted()) return "counted";
  return basis == Basis::hardware ? "hardware" : "derived";
}

std::span<const Metric> all_metrics() {
  static const std::vector<Metric> all = [] {
    std::vector<Metric> joined;
    for (const auto& [part, basis] : {std::pair{instruction_metrics(), Basis::instructions},
                                      {access_metrics(), Basis::accesses},
                                      {shape_metrics(), Basis::shape},
                                      {time_metrics(), Basis::time},
                                      {hardware_metrics(), Basis::hardware}}) {
      for (const Metric& metric : part) joined.emplace_back(metric).basis = basis;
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

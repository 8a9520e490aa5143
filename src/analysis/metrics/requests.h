// Resolves the metrics that a user requests, by name or by set.
#pragma once

#include "analysis/metrics/metrics.h"

namespace warpmeter::analysis {

struct MetricRequest {
  std::string spelling;            // the name as the user wrote it
  const Metric* metric = nullptr;  // null if it is known only by another tool's name
  bool from_set = false;
  bool spares_hardware = false;  // the model is to give it, as only the set `all` asked for it

  [[nodiscard]] bool needs_hardware() const {
    return metric == nullptr || metric->basis == Basis::hardware;
  }
  // Whether hardware counters are to give it where they work.
  [[nodiscard]] bool prefers_hardware() const {
    return needs_hardware() ||
           (metric->basis == Basis::model && metric->is_in_hardware() && !spares_hardware);
  }
  [[nodiscard]] std::string_view hardware_name() const {
    return metric != nullptr ? metric->ncu_name : spelling;
  }
};
using MetricRequests = std::vector<MetricRequest>;

// Accepts a metric's own name or any of ncu's names for it. Returns null if no row matches.
const Metric* find_metric(std::string_view name);
// Returns null unless hardware counters gave a value for the metric, under any of ncu's names.
const KernelAnalysis::Value* measured_value(const KernelAnalysis& launch, const Metric& metric);
// Returns the names of all metrics and sets, without ncu's names.
std::vector<std::string> metric_and_set_names();
// Suggests a correction for a misspelt name, from the metrics, the sets, ncu's names and `others`.
std::string nearest_metric_name(std::string_view name, std::vector<std::string> others = {});

// Strips "[min]" or "[max]": an imported nvprof file has "ipc[min]" as a part of "ipc".
std::string_view without_min_max_suffix(std::string_view name);
// Returns the metrics that have a numeric value from hardware counters, in order of appearance.
std::vector<std::string> measured_names(const report::Profile& profile);

// Parses comma-separated metric and set names, and any of the names in `measured`. Throws
// UsageError, with the nearest name, for anything else. Without `measured`, anything that looks
// like an ncu metric is accepted, because only the GPU can say whether it exists.
MetricRequests parse_metrics(
    std::string_view list, const std::optional<std::vector<std::string>>& measured = std::nullopt);

// Returns the metrics that the profile's runs requested or fell back on, and every metric that
// another tool measured.
MetricRequests requested_metrics(const report::Profile& profile);

// Returns at most `max_count` of the requests, preferring the metrics that say most about a kernel.
MetricRequests key_metrics_of(const MetricRequests& requests, std::size_t max_count);

}  // namespace warpmeter::analysis

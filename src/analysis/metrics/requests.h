// The metrics that a user asks for, by name or by set.
#pragma once

#include "analysis/metrics/metrics.h"

namespace warpmeter::analysis {

struct MetricRequest {
  std::string spelling;            // the user's
  const Metric* metric = nullptr;  // null for one that we know only by that name
  bool from_set = false;

  [[nodiscard]] bool needs_hardware() const {
    return metric == nullptr || metric->basis == Basis::hardware;
  }
  [[nodiscard]] std::string_view hardware_name() const {
    return metric != nullptr ? metric->ncu_name : spelling;
  }
};
using MetricRequests = std::vector<MetricRequest>;

// Null unless it is one of ours, under any of its names.
const Metric* find_metric(std::string_view word);
// Our names of metrics and of sets.
std::vector<std::string> short_names();
// Of all our names, and these.
std::string nearest_name(std::string_view word, std::vector<std::string> others = {});

// nvprof's "ipc[min]" is a part of "ipc".
std::string_view without_part(std::string_view name);
// The names of the numbers that hardware measured, as they first appear.
std::vector<std::string> measured_names(const report::Profile& profile);

// Names and sets, between commas. Throws UsageError, with the nearest name, for any other word.
// Without `measured`, whatever is spelled like one of ncu's names is left for a GPU to judge.
MetricRequests parse_metrics(
    std::string_view list, const std::optional<std::vector<std::string>>& measured = std::nullopt);

// Those that the runs were started with, or fell back on, and all that other tools measured.
MetricRequests requested_metrics(const report::Profile& profile);

// All of them if there are no more than `most`. Otherwise those that say most about a kernel.
MetricRequests key_metrics_of(const MetricRequests& requests, std::size_t most);

}  // namespace warpmeter::analysis

// Compares two runs by kernel, copy, NVTX range and metric, and separates real changes from noise.
#pragma once

#include <array>

#include "analysis/metrics/kernel_metrics.h"

namespace warpmeter::analysis {

enum class Topic : std::uint8_t { kernel, copy, range, metric };
inline constexpr std::array every_topic{Topic::kernel, Topic::copy, Topic::range, Topic::metric};
std::string_view label(Topic topic);

enum class ChangeKind : std::uint8_t {
  worse,
  better,
  changed,  // beyond the noise, but not clearly better or worse
  added,
  removed,
  unmeasured,  // in both runs, but with no value in at least one
  same,        // equal, or within the noise
};
std::string_view label(ChangeKind verdict);

struct Change {
  Topic topic = Topic::kernel;
  std::string name;
  std::string measure;  // "time", or a metric's name
  std::string unit;
  std::optional<double> before;
  std::optional<double> after;
  double noise = 0;  // the largest difference that run-to-run variation explains
  ChangeKind verdict = ChangeKind::same;

  // Returns nullopt if a value is missing, or if the change is from zero.
  [[nodiscard]] std::optional<double> percent() const;
  // Whether `name` is the name of a kernel.
  [[nodiscard]] bool names_kernel() const;
  [[nodiscard]] bool is_worse_than(double limit_percent) const;
};

inline constexpr std::string_view all_kernels = "[all kernels]";

// Returns the changes ordered by topic, and then by size, the largest first. By default it compares
// every topic, and the metrics that either run requested.
std::vector<Change> compare(const report::Profile& before, const report::Profile& after,
                            const std::vector<Topic>& topics = {}, MetricRequests metrics = {});

Table comparison_table(const std::vector<Change>& changes);

}  // namespace warpmeter::analysis

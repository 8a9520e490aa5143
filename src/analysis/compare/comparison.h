// Two runs, figure by figure.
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
  changed,  // beyond noise, but we do not know which way is good
  added,
  removed,
  unmeasured,  // in both, but without a value in one
  same,        // or within the noise
};
std::string_view label(ChangeKind verdict);

struct Change {
  Topic topic = Topic::kernel;
  std::string name;
  std::string measure;  // "time", or a metric's name
  std::string unit;
  std::optional<double> before;
  std::optional<double> after;
  double noise = 0;  // the largest difference that chance explains
  ChangeKind verdict = ChangeKind::same;

  // None without both values, or if the first is zero.
  [[nodiscard]] std::optional<double> percent() const;
  // Whether `name` is a kernel's.
  [[nodiscard]] bool names_kernel() const;
  [[nodiscard]] bool is_worse_than(double limit_percent) const;
};

inline constexpr std::string_view all_kernels = "[all kernels]";

// By topic, and then by the size of the difference. The defaults are every topic, and the metrics
// that either run asked for.
std::vector<Change> compare(const report::Profile& before, const report::Profile& after,
                            const std::vector<Topic>& topics = {}, MetricRequests metrics = {});

Table comparison_table(const std::vector<Change>& changes);

}  // namespace warpmeter::analysis

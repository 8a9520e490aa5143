// The values of the requested metrics for each launch.
#pragma once

#include "analysis/metrics/requests.h"

namespace warpmeter::analysis {

struct MetricValue {
  std::string metric;  // as it was asked for, and then its part in brackets
  std::string_view unit;
  Cell value;
  std::string_view source;  // "counted", "derived", each perhaps "-in-part", or one below
};

inline constexpr std::string_view from_hardware = "hardware";
// An estimate, which is right if the launches that gave the passes did the same work.
inline constexpr std::string_view from_mixed_passes = "hardware-mixed";

std::vector<MetricValue> metric_values_of(const KernelAnalysis& launch,
                                          const MetricRequests& requests,
                                          std::size_t most_parts = SIZE_MAX);

// A launch that was counted or measured, by warpmeter or another tool, or that could not be.
struct LaunchMetrics {
  Shape kernel;
  const KernelAnalysis* study = nullptr;  // null for another tool's
  std::string problem;                    // why it has no value at all
  std::vector<MetricValue> readings;
  Stream stream;            // only its process, if no more is known
  std::uint64_t times = 1;  // more where another tool gave the mean of several
};

// Whether any launch was chosen to be counted or measured.
bool has_kernel_metrics(const report::Profile& profile);

// The studies first. Their units point into the profile.
std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile,
                                          const std::vector<KernelAnalysis>& studies,
                                          const MetricRequests& requests,
                                          std::size_t most_parts = SIZE_MAX);

Table kernel_metrics(const report::Profile& profile, const MetricRequests& requests);

}  // namespace warpmeter::analysis

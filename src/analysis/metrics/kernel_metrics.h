// The values of the requested metrics for each launch.
#pragma once

#include "analysis/metrics/requests.h"

namespace warpmeter::analysis {

struct MetricValue {
  std::string metric;  // as the user spelt it, followed by any part, as in "opcode_mix[FFMA]"
  std::string_view unit;
  Cell value;
  ValueSource source = ValueSource::missing;
};

// A per-opcode metric gives values for at most `max_parts` opcodes, the most executed first.
std::vector<MetricValue> metric_values_of(const KernelAnalysis& launch,
                                          const MetricRequests& requests,
                                          std::size_t max_parts = SIZE_MAX);

// A launch that warpmeter or another tool counted or measured, or tried to.
struct LaunchMetrics {
  Shape kernel;
  const KernelAnalysis* analysis = nullptr;  // null if another tool measured the launch
  std::string problem;                       // why no metric has a value
  std::vector<MetricValue> values;
  Stream stream;            // only `process` is set if the stream is unknown
  std::uint64_t times = 1;  // how many launches another tool averaged into these values
};

// Whether any launch was selected to be counted or measured.
bool has_kernel_metrics(const report::Profile& profile);

// Returns an entry for each of `analyses`, followed by the launches that other tools measured.
// The entries point into `analyses` and into the profile.
std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile,
                                          const std::vector<KernelAnalysis>& analyses,
                                          const MetricRequests& requests,
                                          std::size_t max_parts = SIZE_MAX);

Table kernel_metrics(const report::Profile& profile, const MetricRequests& requests);

}  // namespace warpmeter::analysis

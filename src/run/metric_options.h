// The options of `warpmeter run` that request kernel metrics and select the launches to measure.
#pragma once

#include "analysis/metrics/requests.h"
#include "capture/settings.h"
#include "cmdline/options.h"
#include "model/notice.h"
#include "run/metric_plan.h"

namespace warpmeter::run {

// What to do about a metric that --metrics names, if the GPU or --counters rules it out.
enum class UnavailableMetrics : std::uint8_t {
  reject,  // The user typed the name, so it is a usage error.
  skip,    // The name comes from a table of the ncu or nvprof emulation, so the value is missing.
};

class MetricOptions {
 public:
  MetricOptions() = default;
  explicit MetricOptions(UnavailableMetrics unavailable) : unavailable_(unavailable) {}

  void add_to(cmdline::Options& options, capture::Settings& settings);
  // Validates the parsed options and completes `settings`. Throws UsageError.
  void apply(capture::Settings& settings);
  // Reduces each requested set to the metrics that one of `settings.architectures` has.
  void drop_absent_from_sets(capture::Settings& settings);
  // Names the remaining metrics that no GPU has, if the user asked for any by name.
  [[nodiscard]] std::optional<Notice> find_absent(
      const capture::Architectures& architectures) const;
  // Call this before the program starts. It throws if the GPU rejects a metric name that warpmeter
  // does not know, or if hardware counters are required but unavailable.
  void check_against_gpu(const capture::Settings& settings) const;

  [[nodiscard]] bool requires_hardware() const { return mode_ == CounterMode::hardware; }
  // The requested metrics, comma-separated, with sets expanded.
  [[nodiscard]] std::string requested_names() const;

 private:
  void remove_hardware_requests();

  UnavailableMetrics unavailable_ = UnavailableMetrics::reject;
  Words lists_;  // the value of each --metrics
  std::optional<CounterMode> mode_;
  std::optional<std::uint64_t> skip_;
  bool no_source_ = false;
  analysis::MetricRequests requests_;
};

}  // namespace warpmeter::run

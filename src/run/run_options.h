// The command line of `warpmeter run`.
#pragma once

#include "run/metric_options.h"
#include "run/output_name.h"

namespace warpmeter::run {

// Throws UsageError unless there is a CUPTI there.
Path checked_cupti(const Path& choice);

struct RunOptions {
  // For `lenient`, see MetricOptions.
  static RunOptions parse(const Words& arguments, bool lenient = false);

  Words command;
  OutputNaming output;
  std::optional<int> kill_signal;
  bool quiet = false;
  MetricOptions metrics;
  bool gpu_metrics = false;
  std::optional<std::uint64_t> gpu_metrics_frequency;
  std::string dcgm;
  capture::Settings settings;  // but for the directory and the origin

  [[nodiscard]] bool ends_with_range() const {
    return settings.trigger != capture::Trigger::none && settings.first_window_only;
  }
  // The options that limit what is recorded, or nothing.
  [[nodiscard]] std::string describe_window() const;
};

}  // namespace warpmeter::run

// The command line of `warpmeter run`.
#pragma once

#include "run/metric_options.h"
#include "run/output_name.h"

namespace warpmeter::run {

// Returns `path` as an absolute path. Throws UsageError unless it is, or holds, a CUPTI library.
Path checked_cupti(const Path& path);

struct RunOptions {
  // Throws UsageError, or cmdline::Help for --help.
  static RunOptions parse(const Words& arguments,
                          UnavailableMetrics unavailable = UnavailableMetrics::reject);

  Words command;
  OutputNaming output;
  std::optional<int> kill_signal;
  bool quiet = false;
  bool reports_early =
      false;  // write the report when the windows have ended, if the program goes on
  std::optional<Duration> on_stall;
  std::string
      session_name;  // if set, other commands can stop even a recording that is not on demand
  MetricOptions metrics;
  bool gpu_metrics = false;
  std::optional<std::uint64_t> gpu_metrics_frequency;
  std::string dcgm;
  capture::Settings settings;  // the supervisor adds the directory and the origin

  [[nodiscard]] bool ends_with_range() const {
    return settings.trigger != capture::Trigger::none && settings.window_limit > 0;
  }
  // Returns the options that define the capture window, or an empty string if there are none.
  [[nodiscard]] std::string describe_window() const;
};

}  // namespace warpmeter::run

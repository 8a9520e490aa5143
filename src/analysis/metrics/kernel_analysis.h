// All that is known of a launch that warpmeter chose: its counts, measurements, GPU and duration.
#pragma once

#include "analysis/metrics/launch_counts.h"

namespace warpmeter::analysis {

// Its `problem` also says so if counting was not tried, and its `kernel` is the timeline's.
struct KernelAnalysis : LaunchCounts {
  struct Value {
    std::string_view name;
    std::string_view unit;
    std::optional<double> value;
  };

  bool tried_counting = true;
  std::vector<Value> hardware;
  std::string hardware_problem;
  bool mixes_launches = false;  // the hardware's passes came from several of its kernel and shape
  StreamId stream;
  Device device;

  std::optional<double> duration;  // in nanoseconds, without probes
  std::string_view timed_by;       // "hardware", "rerun", or "others": the median of its like
  double same_shape_time = 0;      // all the timed launches of its kernel and shape

  // Null if hardware did not measure that.
  [[nodiscard]] const Value* measured(std::string_view name) const;
  [[nodiscard]] bool has_accesses() const { return problem.empty() && access_rows; }
  // The kinds of access that ran and that probes do not see: "TMA", "textures", "surfaces".
  [[nodiscard]] std::vector<std::string> unseen_accesses() const;
};

// In the order of their launch. Their texts point into the profile.
std::vector<KernelAnalysis> read_kernel_analyses(const report::Profile& profile);

}  // namespace warpmeter::analysis

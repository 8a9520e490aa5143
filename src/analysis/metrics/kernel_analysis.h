// Everything that is known about a selected launch: its counts, hardware counter values, GPU and
// duration, and what the performance model made of it.
#pragma once

#include "analysis/metrics/launch_counts.h"

namespace warpmeter::analysis {

// Probes slow a launch down, so its duration must come from somewhere else.
enum class TimedBy : std::uint8_t {
  hardware,        // the hardware counters
  replay,          // a replay of the launch without probes
  other_launches,  // the median of the launches of the same kernel and shape
};
std::string_view label(TimedBy timed_by);

// `problem` is also set if counting was not requested. `kernel` is the shape from the timeline,
// which has the registers and shared memory of the original kernel.
struct KernelAnalysis : LaunchCounts {
  struct Value {
    std::string_view name;  // ncu's name
    std::string_view unit;
    std::optional<double> value;
  };

  struct Traffic : ModelledAccess {
    AccessKind kind;
  };
  using TrafficField = std::uint64_t ModelledAccess::*;

  bool tried_counting = true;
  std::vector<Value> hardware;
  std::string hardware_problem;  // why there are no hardware counter values
  // The hardware counter passes came from several launches of the same kernel and shape.
  bool mixes_launches = false;
  StreamId stream;
  Device device;

  std::optional<double> duration;   // in nanoseconds, without probes
  std::optional<TimedBy> timed_by;  // set whenever `duration` is
  // It was timed by other launches, and those differ so much that they must do different work.
  bool is_duration_doubtful = false;
  // The total nanoseconds of the timed launches of the same kernel and shape, this one included.
  double same_shape_time = 0;

  std::optional<ModelledLaunch> model;  // unset if the launch was not traced
  std::vector<Traffic> traffic;
  std::vector<LineTime> line_times;
  std::optional<Residency> residency;
  // The SM clock as probes timed it: in this launch if it was long enough, or else the median of
  // the launches on the same GPU.
  std::optional<double> timed_clock_hz;

  [[nodiscard]] bool is_simulated() const {
    return has_accesses() && model && model->problem.empty();
  }
  // Adds up a field of `traffic` over some kinds of access. The sum of all kinds includes the
  // fetches of the code and the closing fence.
  [[nodiscard]] double modelled(TrafficField field,
                                AccessKinds kinds = global_and_local_accesses) const;
  [[nodiscard]] double modelled_dram_bytes() const {
    return modelled(&ModelledAccess::dram_bytes_read) +
           modelled(&ModelledAccess::dram_bytes_written);
  }
  // Returns nullopt if the GPU is unknown, or its architecture is not modelled.
  [[nodiscard]] std::optional<simulation::SmRates> sm_rates() const;

  // Returns null unless hardware counters gave a value for the metric.
  [[nodiscard]] const Value* measured(std::string_view ncu_name) const;
  [[nodiscard]] bool has_accesses() const { return problem.empty() && access_rows; }
  // Whether it ran wgmma, which reads shared memory, or cp.async, which writes it. No probe counts
  // those accesses.
  [[nodiscard]] bool ran_wgmma() const { return executed(sass::wgmma_opcodes); }
  [[nodiscard]] bool ran_async_copies() const { return executed("LDGSTS"); }
  // The modelled wavefronts of wgmma's operands and of shuffles.
  [[nodiscard]] double unprobed_wavefronts() const;
  // Names the kinds of memory access that the launch made and that probes did not see: "textures",
  // "surfaces", and "TMA" unless it was traced.
  [[nodiscard]] std::vector<std::string> uncounted_accesses() const;
};

// Returns them in launch order. Their string_views point into the profile.
std::vector<KernelAnalysis> read_kernel_analyses(const report::Profile& profile);

}  // namespace warpmeter::analysis

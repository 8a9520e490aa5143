// Measures launches on one GPU with its hardware counters, one pass at a time.
#pragma once

#include "base/clock.h"
#include "collector/instrument/launch.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

// CUPTI's usual tracing adds instructions to each kernel, which the counters would see. This
// switches a context to and from the tracing that adds none, and runs kernels one at a time.
using SerializeKernels = std::function<void(CUcontext, bool on)>;

// Use it only while the GPU is ours alone. Each call throws Error with the reason if it fails.
class HardwareCounters {
 public:
  // `metrics` are between commas, and may be none.
  HardwareCounters(const nvidia::Cupti& cupti, CUdevice device, std::string_view metrics,
                   SerializeKernels serialize_kernels);

  [[nodiscard]] bool is_wanted() const { return !metrics_.empty(); }
  // Needs no idle GPU.
  void require_no_recent_refusal() const;

  // How many times a kernel must run for all the metrics.
  std::size_t pass_count(CUcontext context);
  // The one kernel that is launched in between makes the next of these passes.
  void start(CUcontext context, nvidia::CounterPasses& passes);
  void stop(CUcontext context, nvidia::CounterPasses& passes);
  // Lets go of the counters. Until then, only the same passes may be started.
  void release() noexcept;

  std::vector<nvidia::CounterValue> evaluate(const nvidia::CounterPasses& passes);

 private:
  void remember_refusal(const std::function<void()>& request);

  const nvidia::Cupti& cupti_;
  const CUdevice device_;
  const SerializeKernels serialize_kernels_;
  std::vector<std::string> metrics_;
  std::unique_ptr<nvidia::RangeProfiler> profiler_;
  std::string refusal_;
  MonotonicTime refused_until_{};
};

}  // namespace warpmeter::instrument

// Measures launches on one GPU with its hardware counters, one pass at a time.
#pragma once

#include "base/clock.h"
#include "collector/instrument/own_activity.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

// CUPTI's concurrent kernel tracing adds instructions to each kernel, which the hardware counters
// would include. This switches a context to or from serial kernel tracing, which adds none.
using SerializeKernels = std::function<void(CUcontext, bool on)>;

// Needs exclusive access to the GPU. Each function throws Error, with the reason, if it fails.
class HardwareCounters {
 public:
  // `metrics` is a comma-separated list, and may be empty.
  HardwareCounters(const nvidia::Cupti& cupti, const nvidia::LaunchDriver& driver,
                   OwnActivityFilter& own_activity, const ResultSink& sink, CUdevice device,
                   std::string_view metrics, SerializeKernels serialize_kernels);

  [[nodiscard]] bool is_requested() const { return !metrics_.empty(); }
  // Repeats the error of a request that failed in the last second. The GPU need not be idle.
  void require_no_recent_refusal() const;

  // Returns how many times a kernel must run to collect all the metrics.
  std::size_t pass_count(CUcontext context);
  // Launch exactly one kernel between these two. That launch is the next of `passes`.
  void start(CUcontext context, nvidia::CounterPasses& passes);
  void stop(CUcontext context, nvidia::CounterPasses& passes);
  // Releases the counters. Until then, `start` may be called only with the same `passes`.
  void release() noexcept;

  std::vector<nvidia::CounterValue> evaluate(const nvidia::CounterPasses& passes);

 private:
  void remember_refusal(const std::function<void()>& request);
  void open_profiler(CUcontext context);
  bool can_use_automatic_ranges(CUcontext context);
  void start_pass(nvidia::RangeProfiler& profiler, CUcontext context,
                  nvidia::CounterPasses& passes);
  void stop_pass(nvidia::RangeProfiler& profiler, CUcontext context, nvidia::CounterPasses& passes);

  const nvidia::Cupti& cupti_;
  const nvidia::LaunchDriver& driver_;
  OwnActivityFilter& own_activity_;
  const ResultSink& sink_;
  const CUdevice device_;
  const SerializeKernels serialize_kernels_;
  std::vector<std::string> metrics_;
  bool is_duration_requested_ = false;  // It is measured in any case.
  std::optional<nvidia::Ranges> ranges_;
  std::unique_ptr<nvidia::RangeProfiler> profiler_;
  std::string refusal_;
  MonotonicTime refused_until_;
};

}  // namespace warpmeter::instrument

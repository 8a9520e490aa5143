// The GPU's hardware counters, by way of CUPTI's range profiler. It leaves the clocks alone.
//
// Metrics may need several passes, and the caller launches the kernel for each. CUPTI could replay
// it, but would then put back all memory that has changed, whoever changed it.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

inline constexpr std::string_view duration_metric = "gpu__time_duration.sum";
// Begins the error's message where it is our CUPTI or our build that is too old, and not the GPU.
inline constexpr std::string_view counters_need = "the counters need";

struct CounterValue {
  std::string name;  // as it was asked for
  std::string unit;
  std::optional<double> value;
};

// What the passes over one kernel have collected so far. They may be made in different processes.
struct CounterPasses {
  std::size_t next = 0;
  std::uint16_t nesting_level = 1;
  bool complete = false;
  std::vector<std::uint8_t> data;
};

// For one GPU. Throws Error, in words for the user, if the counters are denied, busy or
// unsupported.
class RangeProfiler {
 public:
  // `context` is one of that GPU's. Metrics that it does not have are left without a value.
  static std::unique_ptr<RangeProfiler> open(const Cupti& cupti, CUcontext context, CUdevice device,
                                             const std::vector<std::string>& metrics);
  virtual ~RangeProfiler() = default;

  [[nodiscard]] virtual std::size_t pass_count() const = 0;

  // One kernel is to be launched between the two. `start` takes the counters, which costs 160 ms,
  // unless they are still held for the same `passes`.
  virtual void start(CUcontext context, CounterPasses& passes) = 0;
  virtual void stop(CounterPasses& passes) = 0;
  virtual void release() noexcept = 0;

  virtual std::vector<CounterValue> evaluate(const CounterPasses& passes) = 0;

  // Each that the GPU does not have, with the nearest that it has.
  [[nodiscard]] virtual std::map<std::string, std::string> unknown_metrics() const = 0;
};

}  // namespace warpmeter::nvidia

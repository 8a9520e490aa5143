// Collects a kernel's hardware counters with CUPTI's range profiler. It does not lock the GPU's
// clocks.
//
// The metrics may need several passes, and the caller launches the kernel once for each. CUPTI's
// own kernel replay is not used, because it restores all memory that has changed, whoever changed
// it.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

inline constexpr std::string_view duration_metric = "gpu__time_duration.sum";
// An error message starts with this if the cause is an old CUPTI or an old build of warpmeter, and
// not the GPU.
inline constexpr std::string_view too_old_prefix = "hardware counters need";

struct CounterValue {
  std::string name;  // as requested
  std::string unit;
  std::optional<double> value;
};

// The progress of the passes over one kernel. The passes may run in different processes.
struct CounterPasses {
  std::size_t next = 0;  // the index of the next pass
  std::uint16_t nesting_level = 1;
  bool complete = false;
  std::vector<std::uint8_t> data;  // CUPTI's counter data image
};

// How the range that is measured is delimited.
enum class Ranges : std::uint8_t {
  // By CUPTI, exactly around the kernel. Under some drivers, some versions then measure nothing.
  automatic,
  // By warpmeter, around the launch. The range then includes 60 to 260 us of idle time.
  pushed,
};

// Profiles one GPU. Its functions throw Error, with a message for the user, if the hardware
// counters are denied, busy or unsupported.
class RangeProfiler {
 public:
  // `context` must belong to `device`. Metrics that the GPU lacks get no value, nor do those
  // that pushed ranges would distort.
  static std::unique_ptr<RangeProfiler> open(const Cupti& cupti, CUcontext context, CUdevice device,
                                             const std::vector<std::string>& metrics,
                                             Ranges ranges);
  virtual ~RangeProfiler() = default;

  [[nodiscard]] virtual std::size_t pass_count() const = 0;
  // The metrics that get no value because the ranges are pushed.
  [[nodiscard]] virtual std::vector<std::string> untimed_metrics() const = 0;

  // Launch exactly one kernel between `start` and `stop`. `start` reserves the hardware counters,
  // which takes 160 ms, unless they are still reserved for the same `passes`. `release` frees them.
  virtual void start(CUcontext context, CounterPasses& passes) = 0;
  virtual void stop(CounterPasses& passes) = 0;
  virtual void release() noexcept = 0;

  // Whether the completed passes measured a kernel. If not, `evaluate` throws.
  virtual bool has_range(const CounterPasses& passes) = 0;
  virtual std::vector<CounterValue> evaluate(const CounterPasses& passes) = 0;

  // Maps each requested metric that the GPU lacks to the most similar metric that it has.
  [[nodiscard]] virtual std::map<std::string, std::string> unknown_metrics() const = 0;
};

}  // namespace warpmeter::nvidia

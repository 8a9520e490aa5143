// Names what limits a launch, from hardware counters where it has them and from the model
// otherwise.
#pragma once

#include "analysis/metrics/metrics.h"
#include "analysis/metrics/speed_of_light.h"

namespace warpmeter::analysis {

struct Limiter {
  enum class Kind : std::uint8_t {
    unit,     // `unit` is near its peak
    latency,  // no unit is: the warps wait
    launch,   // no unit is, because the kernel is very short or leaves most SMs without a block
    unknown,
  };

  enum class Doubt : std::uint8_t {
    none,
    not_counted,
    not_timed,
    includes_children,  // see CountedLaunch
    durations_vary,     // see KernelAnalysis::is_duration_doubtful
    gpu_not_modelled,
    not_traced,          // so L2's and DRAM's loads are unknown
    uncounted_work,      // probes cannot see part of what it did
    indexed_constants,   // nor how often those loads are repeated, which may be the limit
    near_l2_size,        // DRAM is busy only if the data does not quite fit in L2
    impossible_load,     // the work of the counted launch does not fit into the duration
    model_exceeds_peak,  // likewise, although the duration is that of the same launch
  };

  Kind kind = Kind::unknown;
  Doubt doubt = Doubt::none;             // why `kind` is unknown
  Unit unit = Unit::compute;             // the busiest, whatever `kind` is
  std::optional<simulation::Pipe> pipe;  // the busiest, if the launch was counted
  Loads loads;
  ValueSource source = ValueSource::missing;

  [[nodiscard]] bool names(Unit which) const { return kind == Kind::unit && unit == which; }
  // As the Limiter column spells it.
  [[nodiscard]] std::string_view name() const;
};

bool is_too_short_to_fill_gpu(const KernelAnalysis& launch);

Limiter limiter_of(const KernelAnalysis& launch);

Table kernel_limiters(const report::Profile& profile);

}  // namespace warpmeter::analysis

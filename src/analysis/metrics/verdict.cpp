#include "analysis/metrics/verdict.h"

#include <algorithm>
#include <cmath>

#include "analysis/metrics/faults.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace verdict {
namespace {

// Returns a null id for a fault of the kernel as a whole.
Id<SourceLocation> location_of(const Fault& fault) {
  const auto locate = []<class Evidence>(const Evidence& evidence) -> Id<SourceLocation> {
    if constexpr (std::is_base_of_v<WastefulAccess, Evidence>) return evidence.access.place;
    if constexpr (std::is_same_v<StackData, Evidence>) return evidence.location;
    return {};
  };
  return std::visit(locate, fault.evidence);
}

class Judge {
 public:
  Judge(const report::Profile& profile, const KernelAnalysis& launch)
      : profile_(profile), launch_(launch), limiter_(limiter_of(launch)) {}

  Verdict judge() && {
    verdict_.faults = find_faults(profile_, launch_, limiter_);
    find_limit();
    find_throughput();
    find_hottest_line();
    if (limiter_.kind == Limiter::Kind::latency || limiter_.kind == Limiter::Kind::launch)
      note_launch_configuration();
    note_top_stall();
    note_measurement_limits();
    return std::move(verdict_);
  }

 private:
  void find_limit() {
    using enum Limiter::Doubt;
    const bool was_asked = launch_.has_accesses() || !verdict_.faults.empty();
    if (limiter_.kind == Limiter::Kind::unknown && !was_asked) return;
    Limit& limit = verdict_.limit.emplace(Limit{limiter_, is_too_short_to_fill_gpu(launch_)});
    limit.has_contention = !verdict_.faults.empty() && std::holds_alternative<AtomicContention>(
                                                           verdict_.faults.front().evidence);
    if (limiter_.doubt == not_traced && launch_.model) limit.detail = launch_.model->problem;
    if (limiter_.doubt == uncounted_work)
      limit.detail = join(launch_.uncounted_accesses(), " and ");
    const auto rates = launch_.sm_rates();
    if (limiter_.source == ValueSource::modelled && rates &&
        !rates->architecture->memory.value().calibrated)
      limit.uncalibrated_sm = rates->architecture->sm;
  }

  // Rates would be as impossible as the load that came from the same counts and duration.
  void find_throughput() {
    using enum Limiter::Doubt;
    if (limiter_.doubt == impossible_load || limiter_.doubt == model_exceeds_peak) return;
    const Roofline roofline = roofline_of(launch_);
    if (!launch_.duration || launch_.is_duration_doubtful || !roofline.bytes) return;
    verdict_.throughput =
        Throughput{*launch_.duration, launch_.timed_by == TimedBy::other_launches, roofline};
  }

  // An offset stands for a whole basic block, which says too little. The simulation does not know
  // how long textures or indexed constants take, and knows a queue of atomics only roughly. A very
  // short kernel's time is mostly its launch.
  void find_hottest_line() {
    if (launch_.line_times.empty() || limiter_.kind == Limiter::Kind::launch ||
        limiter_.doubt == Limiter::Doubt::indexed_constants ||
        !launch_.uncounted_accesses().empty() || (verdict_.limit && verdict_.limit->has_contention))
      return;
    std::vector<LocationCost> lines = costs_by_location(profile_, launch_, true, 1);
    if (!lines.empty() && lines.front().place.file && lines.front().time)
      verdict_.hottest_line = {std::move(lines.front())};
  }

  void note_launch_configuration() {
    const auto occupancy = occupancy_of(launch_.kernel, launch_.device);
    if (!occupancy || launch_.includes_children) return;
    const double waves = occupancy->waves.value_or(0);
    const double blocks = launch_.kernel.grid.size();
    const double idle = launch_.residency ? sm_imbalance(*launch_.residency, launch_.device) : 0;
    if (idle >= 20 && blocks >= launch_.device.sm_count &&
        limiter_.kind == Limiter::Kind::latency) {
      verdict_.notes.emplace_back(Imbalance{idle});
    } else if (waves > 0 && waves < 0.5) {
      verdict_.notes.emplace_back(
          PartialWave{static_cast<std::uint64_t>(blocks),
                      static_cast<std::uint64_t>(std::llround(blocks / waves))});
    } else if (const double tail = launch_.residency ? achieved_tail(*launch_.residency)
                                                     : occupancy->tail_percent().value_or(0);
               waves > 1 && tail >= 20 && occupancy->tail_percent() >= 20) {
      verdict_.notes.emplace_back(TailEffect{waves, tail});
    }
    if (occupancy->percent <= 50 && waves >= 0.5)
      verdict_.notes.emplace_back(LowOccupancy{*occupancy});
  }

  void note_top_stall() {
    TopStall top;
    for (const Metric& metric : hardware_metrics()) {
      const KernelAnalysis::Value* stall =
          metric.sets == "stalls" ? launch_.measured(metric.ncu_name) : nullptr;
      if (stall != nullptr && stall->value > top.percent) top = {&metric, stall->value.value_or(0)};
    }
    if (top.percent >= 25) verdict_.notes.emplace_back(top);
  }

  void note_measurement_limits() {
    if (!launch_.has_accesses()) return;
    UncountedAccesses uncounted{
        .kinds = launch_.uncounted_accesses(),
        .async_copy_writes = !launch_.is_simulated() && launch_.ran_async_copies(),
        .wgmma_reads = !launch_.is_simulated() && launch_.ran_wgmma()};
    if (!uncounted.kinds.empty() || uncounted.async_copy_writes || uncounted.wgmma_reads)
      verdict_.notes.emplace_back(std::move(uncounted));

    if (!launch_.duration && !launch_.rerun_problem.empty() && !launch_.includes_children)
      verdict_.notes.emplace_back(NotTimed{launch_.rerun_problem});

    const auto has_offset_only = [&](const Fault& fault) {
      const Id<SourceLocation> location = location_of(fault);
      return location && !profile_[location].file;
    };
    if (std::ranges::any_of(verdict_.faults, has_offset_only))
      verdict_.notes.emplace_back(NoLineInfo{});
  }

  const report::Profile& profile_;
  const KernelAnalysis& launch_;
  const Limiter limiter_;
  Verdict verdict_;
};

}  // namespace
}  // namespace verdict

Verdict verdict_on(const report::Profile& profile, const KernelAnalysis& launch) {
  return verdict::Judge(profile, launch).judge();
}

}  // namespace warpmeter::analysis

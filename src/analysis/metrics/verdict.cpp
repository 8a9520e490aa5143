#include "analysis/metrics/verdict.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/metrics/source_lines.h"
#include "model/gpu_architectures.h"

namespace warpmeter::analysis {
namespace verdict {
namespace {

constexpr double min_saving = 0.05;
constexpr std::size_t max_faults = 4;
constexpr double near_peak_percent = 70;

double to_double(std::uint64_t count) { return static_cast<double>(count); }

// Returns the ratio of the GPU's FP32 throughput to its FP64 throughput.
double double_precision_cost(const Device& device) {
  const GpuArchitecture* gpu = find_gpu_architecture(device.compute_major, device.compute_minor);
  return gpu != nullptr && gpu->fma_rates ? gpu->fma_rates->fp32 / gpu->fma_rates->fp64 : 2;
}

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
      : profile_(profile), launch_(launch), cost_(cost_of(launch)) {}

  Verdict judge() && {
    find_faults();
    find_throughput();
    if (verdict_.throughput && verdict_.throughput->limit == Throughput::Limit::unknown)
      note_launch_configuration();
    note_top_stall();
    note_measurement_limits();
    return std::move(verdict_);
  }

 private:
  void find_faults() {
    if (!launch_.problem.empty() || cost_ <= 0) return;
    find_wasteful_accesses();
    find_local_memory_use();
    find_wasteful_instructions();
    std::vector<Fault>& faults = verdict_.faults;
    std::erase_if(faults, [](const Fault& fault) { return fault.saving < min_saving; });
    std::ranges::stable_sort(faults, std::greater{}, &Fault::saving);
    faults.resize(std::min(faults.size(), max_faults));
  }

  // Merges the copies of a line that was inlined in several places, so that it is one fault.
  [[nodiscard]] auto wasteful_accesses_by_line() const {
    using Key = std::tuple<StringId, std::uint32_t, Id<SourceLocation>, AccessKind>;
    std::map<Key, LaunchCounts::Access> lines;
    for (const LaunchCounts::Access& access : launch_.accesses) {
      if (access.units <= access.fewest || access.kind.space == Space::local) continue;
      const SourceLocation& location = profile_[access.place];
      const auto [entry, added] =
          lines.try_emplace({location.file, location.line,
                             location.file ? Id<SourceLocation>{} : location.id, access.kind},
                            access);
      if (added) continue;
      entry->second.requests += access.requests;
      entry->second.units += access.units;
      entry->second.fewest += access.fewest;
    }
    return lines;
  }

  // Reductions and atomics count as one kind of traffic.
  [[nodiscard]] double traffic_percent(const LaunchCounts::Access& access) const {
    const auto [space, action] = access.kind;
    const AccessKinds kinds = action == Action::atomic || action == Action::reduction
                                  ? AccessKinds({space}, {Action::atomic, Action::reduction})
                                  : AccessKinds(space, action);
    return 100 * to_double(access.units) / to_double(launch_.sum(&AccessCount::units, kinds));
  }

  void find_wasteful_accesses() {
    for (const auto& [line, access] : wasteful_accesses_by_line()) {
      const WastefulAccess waste{access, traffic_percent(access)};
      const double saving = cost_of_unit(access) * to_double(access.units - access.fewest) / cost_;
      if (access.kind.space == Space::shared) {
        verdict_.faults.push_back({BankConflicts{waste}, saving});
      } else if (to_double(access.units) >= 1.5 * to_double(access.fewest)) {
        // A smaller excess is usually a row that starts in mid-sector. The next warp uses the rest
        // of that sector, so the cache hides the cost.
        verdict_.faults.push_back({UncoalescedAccess{waste}, saving});
      }
    }
  }

  void find_local_memory_use() {
    for (const bool spill : {true, false}) {
      double sectors = 0;
      const LaunchCounts::Access* worst = nullptr;
      for (const LaunchCounts::Access& access : launch_.accesses) {
        if (access.kind.space != Space::local || access.spill != spill) continue;
        sectors += to_double(access.units);
        if (worst == nullptr || access.units > worst->units) worst = &access;
      }
      if (worst == nullptr) continue;
      const double percent =
          100 * sectors / to_double(launch_.sum(&AccessCount::units, global_and_local_accesses));
      const double saving = cost_of_unit(*worst) * sectors / cost_;
      if (spill) {
        verdict_.faults.push_back({RegisterSpills{launch_.kernel.registers, percent}, saving});
      } else {
        verdict_.faults.push_back({StackData{worst->place, percent}, saving});
      }
    }
  }

  void find_wasteful_instructions() {
    const double warps = to_double(launch_.sum(&OpcodeCount::warps));
    if (warps == 0) return;
    const double lanes = to_double(launch_.sum(&OpcodeCount::threads)) / warps;
    if (lanes < 20) verdict_.faults.push_back({Divergence{lanes}, 1 - lanes / 32});

    // A kernel with few conversions uses double precision on purpose.
    const double doubles = to_double(launch_.sum(&OpcodeCount::warps, "DADD DMUL DFMA"));
    const double conversions = to_double(launch_.sum(&OpcodeCount::warps, "F2F"));
    if (doubles == 0 || conversions < doubles / 2) return;
    const double extra = (doubles + conversions) * (double_precision_cost(launch_.device) - 1);
    verdict_.faults.push_back({DoublePrecision{100 * doubles / warps, 100 * conversions / warps},
                               extra / (warps + extra)});
  }

  // Faults can inflate the traffic, so memory is named as the limit only if there are none.
  [[nodiscard]] Throughput::Limit limit_of(const Roofline& roofline) const {
    using Limit = Throughput::Limit;
    if (roofline.compute_share() >= near_peak_percent) return Limit::compute;
    if (roofline.memory_share() >= near_peak_percent && verdict_.faults.empty()) {
      return roofline.at_dram || roofline.memory_share() <= 100 ? Limit::memory_bandwidth
                                                                : Limit::above_dram_peak;
    }
    return Limit::unknown;
  }

  void find_throughput() {
    const Roofline roofline = roofline_of(launch_);
    if (!launch_.duration || !roofline.bytes) return;
    verdict_.throughput = Throughput{*launch_.duration, launch_.timed_by == TimedBy::other_launches,
                                     roofline, limit_of(roofline)};
  }

  void note_launch_configuration() {
    const auto occupancy = occupancy_of(launch_.kernel, launch_.device);
    if (!occupancy) return;
    const double waves = occupancy->waves.value_or(0);
    if (waves > 0 && waves < 0.5) {
      const double blocks = launch_.kernel.grid.size();
      verdict_.notes.emplace_back(
          PartialWave{static_cast<std::uint64_t>(blocks),
                      static_cast<std::uint64_t>(std::llround(blocks / waves))});
    } else if (waves > 1 && occupancy->tail_percent() >= 20) {
      verdict_.notes.emplace_back(TailEffect{waves, occupancy->tail_percent().value_or(0)});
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
        .async_copy_writes = launch_.sum(&OpcodeCount::enabled_threads, "LDGSTS") > 0,
        .wgmma_reads = launch_.sum(&OpcodeCount::enabled_threads, "HGMMA IGMMA QGMMA BGMMA") > 0};
    if (!uncounted.kinds.empty() || uncounted.async_copy_writes || uncounted.wgmma_reads)
      verdict_.notes.emplace_back(std::move(uncounted));

    if (!launch_.duration && !launch_.rerun_problem.empty())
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
  const double cost_;
  Verdict verdict_;
};

}  // namespace
}  // namespace verdict

Verdict verdict_on(const report::Profile& profile, const KernelAnalysis& launch) {
  return verdict::Judge(profile, launch).judge();
}

}  // namespace warpmeter::analysis

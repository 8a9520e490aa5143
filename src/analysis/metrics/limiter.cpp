#include "analysis/metrics/limiter.h"

#include <algorithm>

#include "analysis/metrics/requests.h"

namespace warpmeter::analysis {
namespace {

// Below this, ncu too calls a kernel limited by latency.
constexpr double busy_percent = 60;
// No unknown load can be much higher than this one, since units seldom get closer to their peaks.
constexpr double saturated_percent = 75;
// Traffic to DRAM also crosses L2, and loads and stores also pass the SM's LSU. Where the two are
// about as busy, or DRAM is saturated, the deeper unit is the one to relieve.
constexpr double dram_margin = 10;
constexpr double l1_margin = 3;
// DRAM is not named if it would be less busy than this without its doubtful bytes.
constexpr double idle_percent = 30;
constexpr double impossible_percent = 125;

// Returns false unless the hardware counters gave all four loads.
bool use_hardware(Limiter& limiter, const KernelAnalysis& launch) {
  const auto measured = [&](std::string_view name) {
    const KernelAnalysis::Value* found = measured_value(launch, *find_metric(name));
    return found != nullptr ? found->value : std::nullopt;
  };
  const std::array values{measured("sm_throughput"), measured("l1_utilization"),
                          measured("l2_utilization"), measured("dram_utilization")};
  if (!std::ranges::all_of(values, &std::optional<double>::has_value)) return false;
  for (const Unit unit : all_units) {
    double percent = values.at(static_cast<std::size_t>(unit)).value_or(0);
    // L1's counter is a share of the active cycles, and memory_throughput of the elapsed ones.
    if (unit == Unit::l1)
      percent = std::min(percent, measured("memory_throughput").value_or(percent));
    limiter.loads[unit] = {percent, percent};
  }
  limiter.source = launch.mixes_launches ? ValueSource::hardware_mixed : ValueSource::hardware;
  return true;
}

Unit busiest_unit(const Loads& loads) {
  Unit unit = std::ranges::max(all_units, {}, [&](Unit each) { return loads[each].low; });
  const auto is_near = [&](Unit deeper, double margin) {
    return loads[deeper].low >= std::max(loads[unit].low - margin, busy_percent);
  };
  if (unit == Unit::l2 &&
      (is_near(Unit::dram, dram_margin) || loads[Unit::dram].low >= saturated_percent))
    unit = Unit::dram;
  if (unit == Unit::compute && is_near(Unit::l1, l1_margin)) unit = Unit::l1;
  return unit;
}

// A small error in the simulated L2 makes a large one in DRAM's bytes, if the data nearly fits.
bool depends_on_l2_size(const Limiter& limiter, const KernelAnalysis& launch) {
  if (limiter.unit != Unit::dram || limiter.source != ValueSource::modelled) return false;
  const double bytes = launch.modelled_dram_bytes();
  const double doubtful = launch.modelled(&ModelledAccess::doubtful_dram_bytes);
  return limiter.loads[Unit::dram].low * (1 - doubtful / bytes) < idle_percent;
}

Limiter::Doubt why_not_modelled(const KernelAnalysis& launch) {
  using enum Limiter::Doubt;
  if (!launch.problem.empty()) return not_counted;
  if (launch.includes_children) return includes_children;
  if (launch.is_duration_doubtful) return durations_vary;
  return launch.duration ? gpu_not_modelled : not_timed;
}

}  // namespace

std::string_view Limiter::name() const {
  if (kind == Kind::unit)
    return std::array{"compute", "l1", "l2", "dram"}.at(static_cast<std::size_t>(unit));
  return std::array{"", "latency", "launch", "unknown"}.at(static_cast<std::size_t>(kind));
}

bool is_too_short_to_fill_gpu(const KernelAnalysis& launch) {
  constexpr double shortest_full_launch_ns = 5000;
  return launch.duration && *launch.duration < shortest_full_launch_ns;
}

Limiter limiter_of(const KernelAnalysis& launch) {
  using Kind = Limiter::Kind;
  using enum Limiter::Doubt;
  Limiter limiter;
  const auto modelled = speed_of_light(launch);
  if (modelled) {
    limiter.pipe = modelled->pipes.busiest();
    limiter.loads = modelled->loads;
    limiter.source = ValueSource::modelled;
  }
  if (!use_hardware(limiter, launch) && !modelled) return {.doubt = why_not_modelled(launch)};

  limiter.unit = busiest_unit(limiter.loads);
  const double top = limiter.loads[limiter.unit].low;
  const double highest = std::ranges::max(limiter.loads.by_unit, {}, &Load::high).high;
  if (top > impossible_percent)
    return {.doubt =
                launch.timed_by == TimedBy::other_launches ? impossible_load : model_exceeds_peak};
  if (top >= busy_percent && depends_on_l2_size(limiter, launch)) {
    limiter.doubt = near_l2_size;
  } else if (top >= saturated_percent || (top >= busy_percent && highest <= top + dram_margin)) {
    limiter.kind = Kind::unit;
  } else if (is_too_short_to_fill_gpu(launch) && top < busy_percent) {
    limiter.kind = Kind::launch;
  } else if (limiter.source == ValueSource::modelled && modelled &&
             modelled->max_indexed_constant_percent >= busy_percent) {
    limiter.doubt = indexed_constants;
  } else if (highest < busy_percent) {
    const double blocks = launch.kernel.grid.size();
    limiter.kind =
        blocks > 0 && 2 * blocks <= launch.device.sm_count ? Kind::launch : Kind::latency;
  } else {
    const bool sees_all =
        launch.uncounted_accesses().empty() && limiter.loads[Unit::compute].value();
    limiter.doubt = sees_all ? not_traced : uncounted_work;
  }
  return limiter;
}

Table kernel_limiters(const report::Profile& profile) {
  std::vector<Row> rows;
  for (std::int64_t number = 0; const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    const Limiter limiter = limiter_of(launch);
    const bool is_unit = limiter.kind == Limiter::Kind::unit;
    const bool names_pipe = limiter.names(Unit::compute) && limiter.pipe;
    Row& row = rows.emplace_back(Row{
        number++, std::string(profile.text(launch.kernel.base_name)), std::string(limiter.name()),
        is_unit ? Decimal{std::min(limiter.loads[limiter.unit].low, 100.0), 1} : Cell{},
        std::string(
            label(limiter.kind == Limiter::Kind::unknown ? ValueSource::missing : limiter.source)),
        names_pipe ? std::string(label(*limiter.pipe)) : Cell{}});
    for (const Load& load : limiter.loads.by_unit) {
      const auto percent = load.value();
      row.push_back(percent ? Decimal{*percent, 1} : Cell{});
    }
  }
  return table_of({"Launch", "Kernel", "Limiter", "Share (%)", "Source", "Pipe", "Compute (%)",
                   "L1 (%)", "L2 (%)", "DRAM (%)"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis

#include "analysis/metrics/speed_of_light.h"

#include <algorithm>
#include <cmath>

#include "sass/variants.h"
#include "simulation/l2_load.h"
#include "simulation/launch_traffic.h"

namespace warpmeter::analysis {
namespace {

using simulation::Pipe;

// A launch's duration has this many cycles before its first warp starts and after its last exits.
constexpr double launch_overhead_cycles = 1600;
// Hardware counters run for this much longer than a kernel does. It was 0.9 to 1.2 us for every
// short kernel on an H100.
constexpr double counter_overhead_seconds = 1.05e-6;
// Each launch keeps every L1 busy for this long, which shows where few SMs are active.
constexpr double launch_l1_cycles = 8;
// See `share_of_highest_clock`. These are fitted.
constexpr double idle_tensor_clock_share = 0.925;
constexpr double busy_tensor_clock_share = 0.77;
// See `held_share_of_gaps`. These are fitted.
constexpr double scattered_exit_share = 0.27;
constexpr double joint_exit_share = 0.6;
constexpr double starving_percent = 50;
// Without probes: the share of its theoretical occupancy that a kernel of many waves achieves.
constexpr double usual_occupancy_share = 0.9;

double count_of(const LaunchCounts& launch, LaunchCounts::AccessField field, AccessKinds kinds) {
  return static_cast<double>(launch.sum(field, kinds));
}

// An H100 lowers its clock while a kernel uses the tensor cores, and the more the busier they are.
// This gives the share of the highest clock that is left.
double share_of_highest_clock(const KernelAnalysis& launch, double highest_hz) {
  const auto rates = launch.sm_rates();
  if (!rates || !rates->architecture->memory.value().calibrated) return 1;
  double busy = 0;
  for (const LaunchCounts::Opcode& opcode : launch.opcodes) {
    if (opcode.tensor_operations > 0 && opcode.warps > 0)
      busy += pipe_cycles(opcode.kind(), *rates)[Pipe::tensor] * static_cast<double>(opcode.warps);
  }
  const double cycles = highest_hz * launch.duration.value_or(0) / 1e9 * launch.device.sm_count;
  if (busy == 0 || cycles <= 0) return 1;
  return std::lerp(idle_tensor_clock_share, busy_tensor_clock_share, std::min(busy / cycles, 1.0));
}

// A launch that was not timed has the clock of other launches, which may not have been lowered.
std::optional<double> sm_clock_hz(const KernelAnalysis& launch) {
  const auto highest = static_cast<double>(launch.device.clock_hz.value_or(0));
  if (highest <= 0 || (launch.residency && launch.timed_clock_hz)) return launch.timed_clock_hz;
  return std::min(launch.timed_clock_hz.value_or(highest),
                  highest * share_of_highest_clock(launch, highest));
}

// The cycles per second of all of L2's slices together.
std::optional<double> l2_slice_rate(const KernelAnalysis& launch, const MemorySystem& memory) {
  if (!launch.model || launch.model->dram_bus_bits == 0 || launch.device.clock_hz.value_or(0) == 0)
    return std::nullopt;
  const double slices =
      static_cast<double>(launch.model->dram_bus_bits) / memory.bus_bits_per_slice;
  return slices * simulation::l2_clock_ratio *
         static_cast<double>(launch.device.clock_hz.value_or(0));
}

class LoadModel {
 public:
  LoadModel(const KernelAnalysis& launch, const simulation::SmRates& rates, double seconds,
            double clock_hz)
      : launch_(launch),
        rates_(rates),
        memory_(rates.architecture->memory.value()),
        seconds_(seconds + counter_overhead_seconds),
        sms_(launch.device.sm_count),
        result_{.clock_hz = clock_hz,
                .elapsed_cycles = seconds * clock_hz,
                .counter_cycles = seconds_ * clock_hz} {}

  SpeedOfLight model() && {
    model_active_cycles();
    model_compute();
    model_accesses();
    return result_;
  }

  SpeedOfLight model_accesses_of(const SpeedOfLight& before) && {
    result_ = before;
    for (const Unit unit : memory_units) result_.loads[unit] = {};
    model_accesses();
    return result_;
  }

 private:
  static constexpr std::array memory_units{Unit::l1, Unit::l2, Unit::dram};

  void model_accesses() {
    if (launch_.is_simulated()) {
      model_memory();
    } else if (launch_.has_accesses()) {
      bound_memory();
    } else {
      result_.loads[Unit::l1].low = l1_load(0);
    }
    if (!launch_.uncounted_accesses().empty()) {
      for (const Unit unit : memory_units) make_lower_bound(unit);
    }
  }

  [[nodiscard]] double percent_of_sms(double cycles) const {
    return 100 * cycles / sms_ / result_.counter_cycles;
  }

  void set(Unit unit, double percent) { result_.loads[unit] = {percent, percent}; }
  void make_lower_bound(Unit unit) {
    result_.loads[unit].high = std::max(result_.loads[unit].low, 100.0) + 1;
  }

  // Probes slow short warps down, so the replay with probes gives only the share of the span.
  void model_active_cycles() {
    double span =
        std::max(result_.elapsed_cycles - launch_overhead_cycles, result_.elapsed_cycles / 4);
    double share = std::min(launch_.kernel.grid.size() / sms_, 1.0);
    if (const auto& timed = launch_.residency) {
      span = std::min(span, static_cast<double>(timed->longest_cycles));
      share = 1 - sm_imbalance(*timed, launch_.device) / 100;
    }
    result_.active_cycles = span * share;
  }

  void model_compute() {
    for (const LaunchCounts::Opcode& opcode : launch_.opcodes) {
      const simulation::PipeCycles each = pipe_cycles(opcode.kind(), rates_);
      result_.pipes.add(each, static_cast<double>(opcode.warps) / sms_);
      if (opcode.variant_name != sass::variant::indexed) continue;
      result_.max_indexed_constant_percent +=
          percent_of_sms(each[Pipe::adu] * static_cast<double>(opcode.enabled_threads));
    }
    set(Unit::compute, percent_of_sms(sms_ * result_.pipes[result_.pipes.busiest()]));
    if (launch_.executed("UTCHMMA UTCIMMA UTCOMMA UTCQMMA")) make_lower_bound(Unit::compute);
    result_.unprobed_wavefronts = launch_.unprobed_wavefronts();
  }

  [[nodiscard]] double l1_load(double global_wavefronts) const {
    // An instruction whose predicate is false in every lane still takes a pass.
    const double idle =
        static_cast<double>(launch_.sum(&OpcodeCount::warps, "LDS LDSM STS STSM ATOMS")) -
        count_of(launch_, &AccessCount::requests, shared_accesses);
    const double shared =
        count_of(launch_, &AccessCount::units, shared_accesses) + std::max(idle, 0.0);
    return percent_of_sms(std::max({global_wavefronts + shared + result_.unprobed_wavefronts,
                                    sms_ * result_.pipes[Pipe::lsu], sms_ * launch_l1_cycles}));
  }

  void model_memory() {
    const auto total = [&](KernelAnalysis::TrafficField field) { return launch_.modelled(field); };
    const double flits = total(&ModelledAccess::request_flits);
    set(Unit::l1, std::max(l1_load(total(&ModelledAccess::l1_wavefronts)), percent_of_sms(flits)));

    simulation::L2Load l2;
    for (const KernelAnalysis::Traffic& traffic : launch_.traffic)
      l2.add(traffic.kind.action, simulation::l2_traffic_of(traffic), memory_);
    l2.add_fences(static_cast<double>(simulation::closing_fence_sectors(launch_.model.value())));
    if (const auto rate = l2_slice_rate(launch_, memory_))
      set(Unit::l2, 100 * l2.busiest() / *rate / seconds_);
    if (const auto peak = peak_byte_rates(launch_).dram)
      set(Unit::dram, 100 * launch_.modelled_dram_bytes() / *peak / seconds_);
  }

  // At worst, every sector takes a pass through L1, crosses L2 by itself, and moves two in DRAM. L2
  // is never slower than DRAM.
  void bound_memory() {
    const double sectors = count_of(launch_, &AccessCount::units, global_and_local_accesses);
    const double requests = count_of(launch_, &AccessCount::requests, global_and_local_accesses);
    result_.loads[Unit::l1] = {l1_load(std::max(requests, sectors / 4)), l1_load(2 * sectors)};
    if (const auto peak = peak_byte_rates(launch_).dram)
      result_.loads[Unit::l2].high = result_.loads[Unit::dram].high =
          100 * 2 * sass::sector_bytes * sectors / *peak / seconds_;
  }

  const KernelAnalysis& launch_;
  const simulation::SmRates rates_;
  const MemorySystem& memory_;
  const double seconds_;  // as hardware counters would see them
  const double sms_;
  SpeedOfLight result_;
};

// A block's warps leave together if a barrier gathers them, or if their writes must all drain.
bool warps_exit_together(const KernelAnalysis& launch) {
  const double reads = launch.modelled(&ModelledAccess::l2_requests, global_and_local_loads);
  return launch.executed("BAR") || 4 * reads < launch.modelled(&ModelledAccess::l2_requests);
}

// A warp holds its slot from before its first instruction until its stores have drained. Probes see
// neither, only a gap between one warp's exit and the next one's start. For part of a gap the slot
// is empty, while the rest of its block finishes. But as the pipes near their peak, older warps
// starve a new one, which then spends the whole gap waiting to issue its first instruction.
double held_share_of_gaps(const KernelAnalysis& launch,
                          const std::optional<SpeedOfLight>& modelled) {
  const double load = modelled ? modelled->loads[Unit::compute].low : 0;
  const double starved = std::clamp((load - starving_percent) / (100 - starving_percent), 0.0, 1.0);
  return std::lerp(warps_exit_together(launch) ? joint_exit_share : scattered_exit_share, 1.0,
                   starved);
}

}  // namespace

std::optional<SpeedOfLight> speed_of_light(const KernelAnalysis& launch) {
  const auto rates = launch.sm_rates();
  const auto clock_hz = sm_clock_hz(launch);
  const double seconds = launch.duration.value_or(0) / 1e9;
  if (!launch.problem.empty() || !rates || !clock_hz || seconds <= 0 || launch.is_duration_doubtful)
    return std::nullopt;
  return LoadModel(launch, *rates, seconds, *clock_hz).model();
}

SpeedOfLight speed_of_light(const KernelAnalysis& launch, const SpeedOfLight& before) {
  return LoadModel(launch, launch.sm_rates().value(), launch.duration.value() / 1e9,
                   before.clock_hz)
      .model_accesses_of(before);
}

std::optional<double> achieved_warps(const KernelAnalysis& launch) {
  return achieved_warps(launch, occupancy_of(launch.kernel, launch.device), speed_of_light(launch));
}

std::optional<double> achieved_warps(const KernelAnalysis& launch,
                                     const std::optional<Occupancy>& theoretical,
                                     const std::optional<SpeedOfLight>& modelled) {
  if (!theoretical) return std::nullopt;
  if (const auto& timed = launch.residency) {
    const auto seen = static_cast<double>(timed->warp_cycles);
    const double gaps = std::max(static_cast<double>(timed->slot_cycles) - seen, 0.0);
    const double held = seen + held_share_of_gaps(launch, modelled) * gaps;
    return std::min(held / static_cast<double>(timed->active_cycles), theoretical->warps);
  }
  if (!theoretical->waves) return std::nullopt;
  const double warps_per_block = std::ceil(launch.kernel.block.size() / sass::warp_size);
  return std::max(theoretical->warps * std::min(*theoretical->waves, usual_occupancy_share),
                  warps_per_block * usual_occupancy_share);
}

double achieved_tail(const Residency& residency) {
  const double mean = static_cast<double>(residency.slot_cycles) / residency.slots;
  return 100 * std::clamp(1 - mean / static_cast<double>(residency.longest_cycles), 0.0, 1.0);
}

double sm_imbalance(const Residency& residency, const Device& device) {
  const double mean = static_cast<double>(residency.active_cycles) /
                      std::max({device.sm_count, residency.active_sms, 1U});
  return 100 * std::clamp(1 - mean / static_cast<double>(residency.longest_cycles), 0.0, 1.0);
}

PeakRates peak_byte_rates(const KernelAnalysis& launch) {
  PeakRates peaks;
  if (launch.device.bytes_per_second > 0U)
    peaks.dram = static_cast<double>(launch.device.bytes_per_second.value_or(0));
  const auto rates = launch.sm_rates();
  const auto clock_hz = sm_clock_hz(launch);
  if (!rates || !clock_hz) return peaks;
  peaks.l1 = sass::wavefront_bytes * *clock_hz * launch.device.sm_count;
  const MemorySystem& memory = rates->architecture->memory.value();
  if (const auto rate = l2_slice_rate(launch, memory)) peaks.l2 = *rate * memory.slice_bytes;
  return peaks;
}

}  // namespace warpmeter::analysis

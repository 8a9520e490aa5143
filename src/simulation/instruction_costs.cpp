// The latencies are those of an H100, to the nearest few cycles.

#include "simulation/instruction_costs.h"

#include <algorithm>
#include <cmath>

#include "sass/opcode_names.h"

namespace warpmeter::simulation {
namespace {

using sass::OpcodeList;

constexpr double usual_clock_hz = 1.8e9;
constexpr double dram_efficiency = 0.9;

struct Behaviour {
  OpcodeList opcodes;
  Route route;
  Wait wait;
  double latency;
};

constexpr auto behaviours = std::to_array<Behaviour>({
    {"LD LDG LDL LDGSTS ST STG STL ATOM ATOMG RED REDG", Route::memory, Wait::global_memory, 33},
    {"TEX TLD TLD4 TXD SULD SUST SUATOM SURED", Route::memory, Wait::global_memory, 300},
    {"LDS LDSM STS STSM ATOMS SHFL MOVM SYNCS", Route::memory, Wait::shared_memory, 24},
    {"MUFU F2F F2I I2F I2I FRND FCHK FLO BREV POPC", Route::queued, Wait::arithmetic, 16},
    {"S2R S2UR LDC LDCU MATCH REDUX", Route::queued, Wait::other, 35},
    {sass::wgmma_opcodes, Route::wgmma, Wait::arithmetic, 60},
    {"BAR", Route::barrier, Wait::barrier, 25},
    {"MEMBAR", Route::fixed_latency, Wait::global_memory, 300},
    {"EXIT", Route::exit, Wait::other, 0},
});

InstructionCost cost_in_sm(const TracedInstruction& instruction, const SmRates& rates) {
  const double warps = std::max(static_cast<double>(instruction.warps), 1.0);
  const InstructionKind kind{instruction.opcode, instruction.input, instruction.variant,
                             static_cast<double>(instruction.tensor_operations) / warps};
  PipeCycles busy = pipe_cycles(kind, rates);
  InstructionCost cost{.latency = 20,
                       .l1_cycles = unprobed_wavefronts(kind),
                       .is_fence = OpcodeList("MEMBAR").contains(instruction.opcode)};
  for (const Behaviour& row : behaviours) {
    if (!row.opcodes.contains(instruction.opcode)) continue;
    cost.route = row.route;
    cost.wait = row.wait;
    cost.latency = row.latency;
  }
  busy[Pipe::issue] = 0;
  cost.pipe = busy.busiest();
  cost.pipe_cycles = schedulers * busy[cost.pipe];
  return cost;
}

// The SM cycles that this SM's share of a unit takes for each piece of work.
struct SharedUnits {
  double per_slice_cycle = 0;
  double per_dram_byte = 0;
  double sms = 0;
};

SharedUnits shared_units(const TracedLaunch& traced) {
  const ModelledLaunch& launch = traced.launch;
  const auto sms = static_cast<double>(std::min<std::uint64_t>(launch.sm_count, launch.blocks));
  const auto& timed = traced.residency;
  const double clock_hz =
      timed && timed->active_time > Duration{}
          ? static_cast<double>(timed->active_cycles) / to_seconds(timed->active_time)
          : usual_clock_hz;
  const double slices =
      std::max(1.0, static_cast<double>(launch.dram_bus_bits) / traced.memory().bus_bits_per_slice);
  const double dram_rate =
      2.0 * static_cast<double>(launch.dram_clock_hz) * launch.dram_bus_bits / 8;
  return {sms / slices / l2_clock_ratio,
          dram_rate > 0 ? sms * clock_hz / (dram_efficiency * dram_rate) : 0, sms};
}

double chance_of_any(double share, double tries) {
  return 1 - std::pow(1 - std::clamp(share, 0.0, 1.0), std::max(tries, 1.0));
}

void add_traffic(InstructionCost& cost, const Site& site, const SiteTraffic& traffic, double warps,
                 const SharedUnits& units) {
  const auto sectors = static_cast<double>(site.count.units);
  cost.l1_cycles += traffic.l1_wavefronts / warps;
  cost.is_store = site.action == sass::Action::store || site.action == sass::Action::reduction;
  cost.copies_to_shared = site.copies_to_shared;
  if (site.space == sass::Space::shared) {
    if (2 * static_cast<double>(site.count.requests) > warps) cost.wait = Wait::shared_memory;
    return;
  }
  const double slice_cycles = std::max({remote_sector_cycles * traffic.remote_sectors,
                                        traffic.request_flits, traffic.l2_sectors / 2});
  const double contention = is_atomic(site.action)
                                ? contended_atomic_cycles * sectors * units.sms / traffic.footprint
                                : 0;
  cost.l2_cycles +=
      std::max({units.per_slice_cycle * slice_cycles, traffic.l2_sectors / 2, contention}) / warps;
  cost.dram_cycles +=
      units.per_dram_byte * (traffic.dram_bytes_read + traffic.dram_bytes_written) / warps;

  const double requests = std::min(static_cast<double>(site.count.requests), warps);
  const double lines =
      traffic.l2_requests / std::max(traffic.l2_sectors, 1.0) * sectors / std::max(requests, 1.0);
  const auto chance = [&](double missed) {
    return requests / warps * chance_of_any(missed / std::max(sectors, 1.0), lines);
  };
  cost.l1_miss_chance += chance(cost.is_store ? sectors : sectors - traffic.l1_hits);
  cost.l2_miss_chance +=
      chance(std::min(traffic.l2_sectors, traffic.dram_bytes_read / sass::sector_bytes));
}

}  // namespace

std::vector<InstructionCost> instruction_costs(const TracedLaunch& launch,
                                               std::span<const SiteTraffic> traffic) {
  std::vector<InstructionCost> costs;
  costs.reserve(launch.instructions.size());
  for (const TracedInstruction& instruction : launch.instructions)
    costs.push_back(cost_in_sm(instruction, launch.rates));
  const SharedUnits units = shared_units(launch);
  for (std::size_t index = 0; index < launch.sites.size(); ++index) {
    const Site& site = launch.sites[index];
    if (!site.instruction || *site.instruction >= costs.size()) continue;
    const double warps =
        std::max(static_cast<double>(launch.instructions[*site.instruction].warps), 1.0);
    add_traffic(costs[*site.instruction], site, traffic[index], warps, units);
  }
  return costs;
}

}  // namespace warpmeter::simulation

// The latencies are those of an H100, to the nearest few cycles.

#include "simulation/instruction_costs.h"

#include <algorithm>
#include <cmath>

#include "sass/opcode_names.h"
#include "simulation/l2_load.h"

namespace warpmeter::simulation {
namespace {

using sass::OpcodeList;

constexpr double usual_clock_hz = 1.8e9;
constexpr double reconvergence_cycles = 9;
// From one atomic to the next on the same line, if they add integers. Others are fitted to the
// duration.
constexpr double fastest_atomic_cycles = 1.75;
constexpr double dram_efficiency = 0.9;
constexpr double sectors_into_sm_per_cycle = 2.4;
// Between these loads, it grows certain that a unit is what holds the warps up. They are fitted.
constexpr double nearly_saturated = 0.7;
constexpr double saturated = 0.85;

struct Behaviour {
  OpcodeList opcodes;
  Route route;
  Wait wait;
  double latency;
};

constexpr auto behaviours = std::to_array<Behaviour>({
    {"LD LDG LDL LDGSTS LDGDEPBAR ST STG STL ATOM ATOMG RED REDG", Route::global_queue,
     Wait::global_memory, 33},
    {"TEX TLD TLD4 TXD SULD SUST SUATOM SURED", Route::global_queue, Wait::global_memory, 300},
    {"LDS LDSM STS STSM ATOMS SHFL MOVM SYNCS", Route::shared_queue, Wait::shared_memory, 24},
    {"MUFU F2F F2I I2F I2I FRND FCHK FLO BREV POPC", Route::queued, Wait::arithmetic, 6},
    {"S2R", Route::shared_queue, Wait::other, 20},
    {"S2UR LDC LDCU MATCH REDUX", Route::queued, Wait::other, 19},
    {sass::wgmma_opcodes, Route::wgmma, Wait::arithmetic, 60},
    {sass::bulk_copy_opcodes, Route::bulk_copy, Wait::global_memory, 200},
    {"BAR", Route::barrier, Wait::barrier, 25},
    {"MEMBAR", Route::fixed_latency, Wait::global_memory, 300},
    {"EXIT", Route::exit, Wait::other, 0},
});

double executions_of(const TracedInstruction& instruction) {
  return std::max(static_cast<double>(instruction.warps), 1.0);
}

InstructionCost cost_in_sm(const TracedInstruction& instruction, const SmRates& rates) {
  const auto is = [&](OpcodeList names) { return names.contains(instruction.opcode); };
  const InstructionKind kind{
      instruction.opcode, instruction.input, instruction.variant,
      static_cast<double>(instruction.tensor_operations) / executions_of(instruction)};
  InstructionCost cost{.latency = 20,
                       .l1_cycles = unprobed_wavefronts(kind),
                       .joins_group = is(sass::wgmma_opcodes),
                       .ends_group = instruction.ends_group || is("UTMACMDFLUSH"),
                       .is_fence = is("MEMBAR"),
                       .branch_cycles = is("BSYNC") ? reconvergence_cycles : 0};
  for (const Behaviour& row : behaviours) {
    if (!is(row.opcodes)) continue;
    cost.route = row.route;
    cost.wait = row.wait;
    cost.latency = row.latency;
  }
  PipeCycles busy = pipe_cycles(kind, rates);
  busy[Pipe::issue] = 0;
  cost.pipe = busy.busiest();
  cost.pipe_cycles = schedulers * busy[cost.passes_l1() ? Pipe::lsu : cost.pipe];
  if (busy[cost.pipe] == 0) cost.pipe = Pipe::issue;
  // ncu's samples show that a warp runs past a barrier only through plain arithmetic.
  cost.waits_for_barrier = cost.route != Route::fixed_latency || is("UMOV ULDC") ||
                           (cost.pipe == Pipe::issue && !is("WARPGROUP"));
  return cost;
}

// A request's lines tend to miss together, as while the cache is cold. So n lines have the chance
// of only n^0.6 independent ones, which is fitted.
double chance_of_any(double share, double lines) {
  constexpr double independence = 0.6;
  return 1 -
         std::pow(1 - std::clamp(share, 0.0, 1.0), std::pow(std::max(lines, 1.0), independence));
}

// The lines of a box all hit or all miss.
void add_miss_chances(InstructionCost& cost, const Site& site, const SiteTraffic& traffic,
                      double executions) {
  const double sectors = std::max(static_cast<double>(site.count.units), 1.0);
  const double requests = std::min(static_cast<double>(site.count.requests), executions);
  const double lines_per_sector = traffic.l2_requests / std::max(traffic.l2_sectors, 1.0);
  const double lines = site.is_bulk_copy ? 1 : lines_per_sector * sectors / std::max(requests, 1.0);
  const auto chance = [&](double missed_sectors) {
    return requests / executions * chance_of_any(missed_sectors / sectors, lines);
  };
  cost.l1_miss_chance += chance(cost.is_store ? sectors : sectors - traffic.l1_hits);
  cost.l2_miss_chance +=
      chance(std::min(traffic.l2_sectors, traffic.dram_bytes_read / sass::sector_bytes));
  const double misses = std::max(executions * cost.l1_miss_chance, 1.0);
  if (!site.is_bulk_copy) cost.missed_lines = std::max(traffic.l2_requests / misses, 1.0);
  cost.missed_sectors = std::max(traffic.l2_sectors / misses, 1.0);
}

// One SM's share of L2 and of DRAM. Times are in SM cycles, summed over the SMs.
class SharedUnits {
 public:
  SharedUnits(const TracedLaunch& traced, std::span<const SiteTraffic> traffic)
      : memory_(traced.memory()),
        sms_(static_cast<double>(
            std::min<std::uint64_t>(traced.launch.sm_count, traced.launch.blocks))) {
    const ModelledLaunch& launch = traced.launch;
    const auto& timed = traced.residency;
    const double clock_hz =
        timed && timed->active_time > Duration{}
            ? static_cast<double>(timed->active_cycles) / to_seconds(timed->active_time)
            : usual_clock_hz;
    const double slices =
        std::max(1.0, static_cast<double>(launch.dram_bus_bits) / memory_.bus_bits_per_slice);
    const double dram_rate =
        2.0 * static_cast<double>(launch.dram_clock_hz) * launch.dram_bus_bits / 8;
    per_slice_cycle_ = sms_ / slices / l2_clock_ratio;
    per_dram_byte_ = dram_rate > 0 ? sms_ * clock_hz / (dram_efficiency * dram_rate) : 0;

    double l2 = 0;
    double dram = 0;
    for (std::size_t index = 0; index < traffic.size(); ++index) {
      l2 += fair_l2_cycles(traced.sites[index], traffic[index]);
      dram += dram_cycles(traffic[index]);
    }
    const double cycles =
        std::max({l2, dram, timed ? static_cast<double>(timed->active_cycles) : 0, 1.0});
    l2_load_ = l2 / cycles;
    dram_load_ = dram / cycles;
  }

  // The less busy L2 is, the further an SM can exceed its share in a burst. Its own port on the
  // crossbar then sets the limit.
  [[nodiscard]] double l2_cycles(const Site& site, const SiteTraffic& traffic) const {
    const double missed = static_cast<double>(site.count.units) - traffic.l1_hits;
    const double port = site.action == sass::Action::load ? missed / sectors_into_sm_per_cycle
                                                          : traffic.request_flits;
    return std::max(port, l2_load_ * fair_l2_cycles(site, traffic));
  }
  [[nodiscard]] double dram_cycles(const SiteTraffic& traffic) const {
    return per_dram_byte_ * (traffic.dram_bytes_read + traffic.dram_bytes_written);
  }
  [[nodiscard]] double contention_cycles(const Site& site, const SiteTraffic& traffic) const {
    if (!is_atomic(site.action)) return 0;
    return fastest_atomic_cycles * static_cast<double>(site.count.units) / traffic.footprint * sms_;
  }
  [[nodiscard]] double dram_load() const { return dram_load_; }

 private:
  [[nodiscard]] double fair_l2_cycles(const Site& site, const SiteTraffic& traffic) const {
    if (site.space == sass::Space::shared) return 0;
    L2Load load;
    load.add(site.action, l2_traffic_of(traffic), memory_);
    return per_slice_cycle_ * load.busiest();
  }

  const MemorySystem& memory_;
  const double sms_;
  double per_slice_cycle_ = 0;
  double per_dram_byte_ = 0;
  double l2_load_ = 0;  // these two are shares of the launch
  double dram_load_ = 0;
};

void add_traffic(InstructionCost& cost, const Site& site, const SiteTraffic& traffic,
                 double executions, const SharedUnits& units) {
  cost.l1_cycles += traffic.l1_wavefronts / executions;
  cost.is_store = site.action == sass::Action::store || site.action == sass::Action::reduction;
  cost.joins_group |= site.copies_to_shared || (site.is_bulk_copy && cost.is_store);
  if (site.space == sass::Space::shared) {
    if (2 * static_cast<double>(site.count.requests) > executions) cost.wait = Wait::shared_memory;
    return;
  }
  cost.l2_cycles += units.l2_cycles(site, traffic) / executions;
  cost.dram_cycles += units.dram_cycles(traffic) / executions;
  cost.contention_cycles += units.contention_cycles(site, traffic) / executions;
  cost.dram_sectors +=
      (traffic.dram_bytes_read + traffic.dram_bytes_written) / sass::sector_bytes / executions;
  cost.first_miss_chance = traffic.first_miss_chance;
  cost.delays_exit = site.action == sass::Action::atomic;
  cost.dram_load = units.dram_load();
  add_miss_chances(cost, site, traffic, executions);
}

// If all lanes read about one address, the hits are taken to be those of the block's other warps.
unsigned sharers_of(const InstructionCost& cost, const Site& site, unsigned warps_per_block) {
  constexpr double most_sectors = 2.5;
  if (site.action != sass::Action::load || site.space != sass::Space::global || site.is_bulk_copy ||
      site.units_per_request() > most_sectors || cost.l1_miss_chance == 0)
    return 1;
  return static_cast<unsigned>(
      std::clamp<double>(std::round(1 / cost.l1_miss_chance), 1, warps_per_block));
}

// For how long the busiest pipe is busy, summed over the SMs.
double compute_cycles(const TracedLaunch& launch, std::span<const InstructionCost> costs) {
  PipeCycles busy;
  for (std::size_t at = 0; const InstructionCost& cost : costs) {
    const double executions = executions_of(launch.instructions[at++]) / schedulers;
    busy[Pipe::issue] += executions;
    if (!cost.passes_l1()) busy[cost.pipe] += executions * cost.pipe_cycles;
  }
  return busy[busy.busiest()];
}

// The rates of the memory system are known only roughly, but no unit was busy for longer than the
// launch took, and the busiest one, if it is near its peak, was what held the warps up.
void fit_to_duration(const TracedLaunch& launch, double active_cycles,
                     std::span<InstructionCost> costs) {
  constexpr std::array units{&InstructionCost::l1_cycles, &InstructionCost::l2_cycles,
                             &InstructionCost::dram_cycles, &InstructionCost::contention_cycles};
  std::array<double, units.size()> loads{};
  std::ranges::transform(units, loads.begin(), [&](double InstructionCost::* unit) {
    double cycles = 0;
    for (std::size_t at = 0; at < costs.size(); ++at)
      cycles += executions_of(launch.instructions[at]) * costs[at].*unit;
    return cycles / active_cycles;
  });
  const double highest =
      std::max(std::ranges::max(loads), compute_cycles(launch, costs) / active_cycles);
  for (std::size_t index = 0; const auto unit : units) {
    const double load = loads.at(index++);
    if (load < std::min(highest, 1.0) || load <= nearly_saturated) continue;
    const double certainty =
        std::min((load - nearly_saturated) / (saturated - nearly_saturated), 1.0);
    for (InstructionCost& cost : costs) cost.*unit *= std::lerp(1.0, 1 / load, certainty);
  }
}

}  // namespace

std::vector<InstructionCost> instruction_costs(const TracedLaunch& launch,
                                               std::span<const SiteTraffic> traffic) {
  std::vector<InstructionCost> costs;
  costs.reserve(launch.instructions.size());
  for (const TracedInstruction& instruction : launch.instructions)
    costs.push_back(cost_in_sm(instruction, launch.rates));
  const SharedUnits units(launch, traffic);
  for (std::size_t index = 0; index < launch.sites.size(); ++index) {
    const Site& site = launch.sites[index];
    if (!site.instruction || *site.instruction >= costs.size()) continue;
    InstructionCost& cost = costs[*site.instruction];
    add_traffic(cost, site, traffic[index], executions_of(launch.instructions[*site.instruction]),
                units);
    cost.sharers = std::max(cost.sharers, sharers_of(cost, site, launch.launch.warps_per_block));
  }
  if (launch.residency && launch.residency->active_cycles > 0)
    fit_to_duration(launch, static_cast<double>(launch.residency->active_cycles), costs);
  return costs;
}

}  // namespace warpmeter::simulation

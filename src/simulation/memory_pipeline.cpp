#include "simulation/memory_pipeline.h"

#include <cmath>
#include <numbers>

#include "simulation/l1_cache.h"
#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double l2_latency = 220;  // these two are on top of a hit in L1
constexpr double dram_latency = 500;
constexpr double busy_dram_latency = 160;  // more for each line, when other SMs keep DRAM busy
constexpr double random_latency_share = 0.1;
constexpr double random_queueing_share = 0.2;
constexpr double first_miss_factor = 1.5;  // an instruction's first miss takes this much longer
constexpr double drain_cycles = 17;
constexpr double drain_cycles_per_line = 2.3;

// When one of these is full, L1 takes nothing more.
constexpr std::size_t load_queue_depth = 350;
constexpr std::size_t l1_queue_depth = 24;
constexpr double missed_share_of_l1 = 0.9;
constexpr double copy_share_of_line = 0.3;  // that a line of cp.async takes of L1
constexpr double max_unsent_sectors = 110;
constexpr double header_sectors = 4;  // that a store takes besides its own

double l1_cycles_of(const InstructionCost& cost) {
  return std::max(cost.l1_cycles, cost.pipe_cycles / schedulers);
}

// The largest of `count` exponential delays with a mean of 1, for a draw from 0 up to 1.
double longest_delay(double draw, double count) { return -std::log1p(-std::pow(draw, 1 / count)); }

}  // namespace

MemoryPipeline::MemoryPipeline(const TracedLaunch& launch, std::span<const InstructionCost> costs,
                               double cold_start_scale)
    : costs_(costs),
      cold_start_scale_(cold_start_scale),
      warps_per_block_(launch.launch.warps_per_block),
      histories_(costs.size()),
      latest_returns_(std::size_t{launch.launch.blocks_per_sm} * warps_per_block_),
      broadcast_misses_(launch.launch.blocks_per_sm),
      loads_before_l1_(load_queue_depth),
      others_before_l1_(l1_queue_depth),
      missed_lines_(missed_share_of_l1 * l1_bytes_of(launch) / sass::address_trace::line_bytes),
      unsent_stores_(max_unsent_sectors) {}

double MemoryPipeline::has_room_at() const {
  return std::max(
      {latest_request_ + 1, loads_before_l1_.has_room_at(), others_before_l1_.has_room_at()});
}

Service MemoryPipeline::request(double time, std::uint32_t number, std::size_t warp) {
  const InstructionCost& cost = costs_[number];
  const Service service = serve(time, number, warp);
  const bool is_load = cost.route == Route::global_queue && !cost.is_store && !cost.joins_group;
  (is_load ? loads_before_l1_ : others_before_l1_).hold_until(l1_.free_at());
  latest_request_ = time;
  return service;
}

double MemoryPipeline::read_operands(double time, std::uint32_t number) {
  return l1_.serve(time, costs_[number].l1_cycles);
}

double MemoryPipeline::bulk_copy(double time, std::uint32_t number) {
  const InstructionCost& cost = costs_[number];
  const Source source = next_source(number);
  if (source == Source::l1) return time;  // Its predicate is false.
  const bool uses_dram = cost.is_store ? cost.dram_cycles > 0 : source == Source::dram;
  const L2Port::Transfer transfer = l2_port_.send_bulk_copy(time + cost.latency, cost, uses_dram);
  return cost.is_store ? transfer.sent : arrival_of(transfer, cost, source);
}

// Steps of the golden ratio give an instruction its share of misses in even a few executions.
MemoryPipeline::Source MemoryPipeline::next_source(std::uint32_t number) {
  const InstructionCost& cost = costs_[number];
  double& chance = histories_[number].chance;
  chance = std::fmod(chance + std::numbers::phi, 1.0);
  if (chance >= cost.sharers * cost.l1_miss_chance) return Source::l1;
  return chance < cost.sharers * cost.l2_miss_chance ? Source::dram : Source::l2;
}

Service MemoryPipeline::serve(double time, std::uint32_t number, std::size_t warp) {
  const InstructionCost& cost = costs_[number];
  if (cost.sharers > 1) return broadcast_load(time, number, warp);
  const Source source = next_source(number);
  return cost.is_store && source != Source::l1 ? store(time, cost)
                                               : load(time, number, source, latest_returns_[warp]);
}

Service MemoryPipeline::broadcast_load(double time, std::uint32_t number, std::size_t warp) {
  std::optional<double>& fill = broadcast_misses_[warp / warps_per_block_].next_fill(
      number, warp % warps_per_block_, costs_[number].sharers);
  double& latest_return = latest_returns_[warp];
  if (fill) {
    latest_return = std::max(latest_return, *fill);
    return load(time, number, Source::l1, latest_return);
  }
  const Source source = next_source(number);
  const Service service = load(time, number, source, latest_return);
  fill = source == Source::l1 ? 0 : latest_return;
  return service;
}

// A warp's global loads return in order, so each passes through L1's data stage after the warp's
// latest miss. L1 starts empty, so the first warps all wait, however seldom the instruction misses
// later.
Service MemoryPipeline::load(double time, std::uint32_t number, Source source,
                             double& latest_return) {
  const InstructionCost& cost = costs_[number];
  History& history = histories_[number];
  const bool is_ordered = cost.wait == Wait::global_memory && !cost.is_store;
  const double earliest = is_ordered ? latest_return + l1_cycles_of(cost) : 0;
  double done = 0;
  if (source == Source::l1) {
    done = std::max(l1_.serve(time, l1_cycles_of(cost)), earliest);
  } else {
    const double lines = cost.missed_lines * (cost.joins_group ? copy_share_of_line : 1);
    const double missed = l1_.serve(missed_lines_.make_room(time, lines), l1_cycles_of(cost));
    const L2Port::Transfer transfer = l2_port_.send(missed, cost, source == Source::dram);
    done = std::max(arrival_of(transfer, cost, source), earliest);
    missed_lines_.hold_until(done, lines);
  }
  if (is_ordered) latest_return = done;
  if (!history.first_fill && !cost.is_store && cost.l1_miss_chance > 0) {
    history.first_fill = time + cold_start_scale_ * cost.first_miss_chance * first_miss_factor *
                                    (cost.dram_cycles > 0 ? dram_latency : l2_latency);
  }
  return {.accepted = time, .done = std::max(done + cost.latency, history.first_fill.value_or(0))};
}

Service MemoryPipeline::store(double time, const InstructionCost& cost) {
  const double size = cost.missed_sectors + header_sectors;
  const double taken = l1_.serve(unsent_stores_.make_room(time, size), l1_cycles_of(cost));
  const auto [sent, served] = l2_port_.send(taken, cost, cost.dram_cycles > 0);
  unsent_stores_.hold_until(sent, size);
  return {.accepted = time,
          .done = served + l2_latency + cost.latency,
          .drained = sent + drain_cycles + drain_cycles_per_line * cost.missed_lines};
}

// The warp waits for its slowest line.
double MemoryPipeline::arrival_of(L2Port::Transfer transfer, const InstructionCost& cost,
                                  Source source) {
  const double slowest = longest_delay(draw(), cost.missed_lines);
  const double latency = source == Source::dram
                             ? dram_latency + busy_dram_latency * cost.dram_load * slowest
                             : l2_latency;
  return transfer.sent +
         (transfer.served - transfer.sent) * std::lerp(1.0, slowest, random_queueing_share) +
         latency * std::lerp(1.0, longest_delay(draw(), 1), random_latency_share);
}

double MemoryPipeline::draw() { return scatter(draws_++); }

}  // namespace warpmeter::simulation

#include "simulation/memory_pipeline.h"

#include <cmath>
#include <numbers>

#include "simulation/l1_cache.h"
#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double l2_latency = 300;  // these two are on top of a hit in L1
constexpr double dram_latency = 520;
constexpr double busy_dram_latency = 200;  // more for each line, when other SMs keep DRAM busy
constexpr double random_share = 0.2;       // of the time that a miss queues
constexpr double first_miss_factor = 1.6;  // an instruction's first miss takes this much longer
constexpr double drain_cycles = 22;
constexpr double drain_cycles_per_line = 4;

// When one of these is full, L1 takes nothing more.
constexpr std::size_t l1_queue_depth = 28;
constexpr double missed_share_of_l1 = 0.9;
constexpr double copy_share_of_line = 0.3;  // that a line of cp.async takes of L1
constexpr double max_unsent_sectors = 128;
constexpr double max_unserved_sectors = 700;
constexpr double header_sectors = 4;  // that a store takes besides its own

double l1_cycles_of(const InstructionCost& cost) {
  return std::max(cost.l1_cycles, cost.pipe_cycles / schedulers);
}

}  // namespace

MemoryPipeline::MemoryPipeline(const TracedLaunch& launch, std::span<const InstructionCost> costs,
                               double cold_start_scale)
    : costs_(costs),
      cold_start_scale_(cold_start_scale),
      histories_(costs.size()),
      latest_returns_(std::size_t{launch.launch.blocks_per_sm} * launch.launch.warps_per_block),
      before_l1_(l1_queue_depth),
      missed_lines_(missed_share_of_l1 * l1_bytes_of(launch) / sass::address_trace::line_bytes),
      unsent_stores_(max_unsent_sectors),
      unserved_stores_(max_unserved_sectors) {}

double MemoryPipeline::has_room_at() const {
  return std::max(latest_request_ + 1, before_l1_.has_room_at());
}

Service MemoryPipeline::request(double time, std::uint32_t number, std::size_t warp) {
  const InstructionCost& cost = costs_[number];
  const Source source = next_source(number);
  const Service service = cost.is_store && source != Source::l1
                              ? store(time, cost)
                              : load(time, number, source, latest_returns_[warp]);
  latest_request_ = time;
  before_l1_.hold_until(l1_.free_at());
  return service;
}

double MemoryPipeline::read_operands(double time, std::uint32_t number) {
  return l1_.serve(time, costs_[number].l1_cycles);
}

double MemoryPipeline::bulk_copy(double time, std::uint32_t number) {
  const InstructionCost& cost = costs_[number];
  const Source source = next_source(number);
  if (source == Source::l1) return time;  // Its predicate is false.
  const double sent = time + cost.latency;
  if (!cost.is_store) return fetch(sent, cost, source);
  const double taken = unserved_stores_.make_room(sent, cost.missed_sectors);
  unserved_stores_.hold_until(transfer(sent, cost, cost.dram_cycles > 0), cost.missed_sectors);
  return taken;
}

// Steps of the golden ratio give an instruction its share of misses in even a few executions.
MemoryPipeline::Source MemoryPipeline::next_source(std::uint32_t number) {
  double& chance = histories_[number].chance;
  chance = std::fmod(chance + std::numbers::phi, 1.0);
  if (chance >= costs_[number].l1_miss_chance) return Source::l1;
  return chance < costs_[number].l2_miss_chance ? Source::dram : Source::l2;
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
    const double sent = l1_.serve(missed_lines_.make_room(time, lines), l1_cycles_of(cost));
    done = std::max(fetch(sent, cost, source), earliest);
    missed_lines_.hold_until(done, lines);
  }
  if (is_ordered) latest_return = done;
  if (!history.first_fill && !cost.is_store && cost.l1_miss_chance > 0) {
    history.first_fill = time + cold_start_scale_ * first_miss_factor *
                                    (cost.dram_cycles > 0 ? dram_latency : l2_latency);
  }
  return {.accepted = time, .done = std::max(done + cost.latency, history.first_fill.value_or(0))};
}

// Few atomics fit in the queue before a contended line, so they wait in their SMs.
Service MemoryPipeline::store(double time, const InstructionCost& cost) {
  const double size = cost.missed_sectors + header_sectors;
  const double taken = l1_.serve(unsent_stores_.make_room(time, size), l1_cycles_of(cost));
  const double served = transfer(taken, cost, cost.dram_cycles > 0);
  const double sent = std::max(unserved_stores_.make_room(taken, size),
                               cost.contention_cycles > 0 ? contended_line_.free_at() : 0);
  unsent_stores_.hold_until(sent, size);
  unserved_stores_.hold_until(served, size);
  return {.accepted = time,
          .done = served + l2_latency + cost.latency,
          .drained = sent + drain_cycles + drain_cycles_per_line * cost.missed_lines};
}

// The warp waits for its slowest line. That is the largest of as many exponential delays.
double MemoryPipeline::fetch(double time, const InstructionCost& cost, Source source) {
  const double queued = transfer(time, cost, source == Source::dram) - time;
  const double slowest = -std::log1p(-std::pow(draw(), 1 / cost.missed_lines));
  const double latency = source == Source::dram
                             ? dram_latency + busy_dram_latency * cost.dram_load * slowest
                             : l2_latency;
  return time + queued * std::lerp(1.0, slowest, random_share) + latency;
}

// The costs are means over all executions, so those that miss bear them for the rest.
double MemoryPipeline::transfer(double time, const InstructionCost& cost, bool uses_dram) {
  double end = l2_.serve(time, cost.l2_cycles / cost.l1_miss_chance);
  if (cost.contention_cycles > 0)
    end = std::max(end, contended_line_.serve(time, cost.contention_cycles / cost.l1_miss_chance));
  if (!uses_dram) return end;
  const double chance = cost.is_store ? cost.l1_miss_chance : cost.l2_miss_chance;
  return std::max(end, dram_.serve(time, cost.dram_cycles / chance));
}

double MemoryPipeline::draw() { return scatter(draws_++); }

}  // namespace warpmeter::simulation

#include "simulation/memory_pipeline.h"

#include <cmath>

#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double l2_latency = 300;  // these two are on top of a hit in L1
constexpr double dram_latency = 450;
constexpr double busy_dram_latency = 150;  // more for each line, when other SMs keep DRAM busy
constexpr double random_share = 0.25;      // of the time that a miss takes
constexpr std::size_t l1_queue_depth = 24;
// L1 takes no stores while L2 or DRAM is this far behind, and so holds up everything behind them.
constexpr double max_store_backlog = 4000;
// Likewise for any miss while L2 is behind, and sooner for cp.async, of which a warp starts many.
constexpr double max_l2_backlog = 1500;
constexpr double max_copy_backlog = 500;
// L1 returns data largely in order, so a load bears this share of the wait for earlier ones.
constexpr double in_order_share = 0.1;

}  // namespace

MemoryPipeline::MemoryPipeline() : in_flight_(l1_queue_depth) {}

Service MemoryPipeline::request(double time, const InstructionCost& cost) {
  const double accepted = std::max(time, in_flight_.has_room_at());
  const double chance = draw();
  const bool misses = chance < cost.l1_miss_chance;
  const double taken = l1_.serve(misses ? accepts_miss_at(time, cost) : time,
                                 std::max(cost.l1_cycles, cost.pipe_cycles / schedulers));
  in_flight_.hold_until(taken);
  double done = taken + cost.latency;
  if (misses) done += miss_cycles(taken, cost, chance < cost.l2_miss_chance);
  if (misses && !cost.is_store) latest_fill_ = done;
  if (draw() < cost.hit_on_miss_chance) done = std::max(done, latest_fill_);
  if (cost.wait == Wait::global_memory && !cost.is_store) {
    done = std::max(done, std::lerp(done, latest_load_, in_order_share));
    latest_load_ = std::max(latest_load_, done);
  }
  return {
      .accepted = accepted, .done = done, .holds_registers_until = cost.joins_group ? taken : 0};
}

double MemoryPipeline::read_operands(double time, const InstructionCost& cost) {
  return l1_.serve(time, cost.l1_cycles);
}

double MemoryPipeline::bulk_copy(double time, const InstructionCost& cost) {
  const double chance = draw();
  if (chance >= cost.l1_miss_chance) return time;  // Its predicate is false.
  const double arrived =
      time + cost.latency + miss_cycles(time, cost, chance < cost.l2_miss_chance);
  return cost.is_store ? accepts_store_at(time + cost.latency) : arrived;
}

double MemoryPipeline::accepts_store_at(double time) const {
  return std::max({time, l2_.free_at() - max_store_backlog, dram_.free_at() - max_store_backlog});
}

double MemoryPipeline::accepts_miss_at(double time, const InstructionCost& cost) const {
  return std::max(cost.is_store ? accepts_store_at(time) : time,
                  l2_.free_at() - (cost.joins_group ? max_copy_backlog : max_l2_backlog));
}

// The costs are means over all executions, so those that miss bear them for the rest.
double MemoryPipeline::miss_cycles(double time, const InstructionCost& cost, bool reads_dram) {
  double end = l2_.serve(time, cost.l2_cycles / cost.l1_miss_chance);
  if (cost.is_store ? cost.dram_cycles > 0 : reads_dram) {
    const double chance = cost.is_store ? cost.l1_miss_chance : cost.l2_miss_chance;
    end = std::max(end, dram_.serve(time, cost.dram_cycles / chance));
  }
  // The warp waits for its slowest line. This is the largest of as many exponential delays.
  const double slowest = -std::log1p(-std::pow(draw(), 1 / cost.missed_lines));
  const double mean = end - time + (reads_dram ? dram_latency : l2_latency);
  return mean * std::lerp(1.0, slowest, random_share) +
         (reads_dram ? busy_dram_latency * cost.dram_load * slowest : 0);
}

double MemoryPipeline::draw() { return scatter(draws_++); }

}  // namespace warpmeter::simulation

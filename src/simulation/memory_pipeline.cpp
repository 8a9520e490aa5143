#include "simulation/memory_pipeline.h"

#include <cmath>

#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double l2_latency = 300;  // these two are on top of a hit in L1
constexpr double dram_latency = 450;
constexpr double busy_dram_latency = 200;  // more for each line, when other SMs keep DRAM busy
constexpr double random_share = 0.2;       // of the time that a miss takes
constexpr std::size_t l1_queue_depth = 32;
// L1 takes no miss while L2 is this far behind, and no store while DRAM is. That holds up
// everything behind them. The limit is lower for cp.async, of which a warp starts many.
constexpr double max_backlog = 3600;
constexpr double max_copy_backlog = 1000;
// Global accesses take their turns between those of the shared queues.
constexpr double overtaking_slowdown = 2;

double l1_cycles_of(const InstructionCost& cost) {
  return std::max(cost.l1_cycles, cost.pipe_cycles / schedulers);
}

}  // namespace

MemoryPipeline::MemoryPipeline() : in_flight_(l1_queue_depth), overtaking_(l1_queue_depth) {}

Service MemoryPipeline::request(double time, const InstructionCost& cost) {
  for (; !queued_.empty() && queued_.front().accepted <= time; queued_.pop_front())
    overtaking_at_ = std::max(overtaking_at_, queued_.front().done);
  if (cost.route == Route::shared_queue && !queued_.empty()) return overtake(time, cost);

  const double accepted = std::max(time, in_flight_.has_room_at());
  const double chance = draw();
  const bool misses = chance < cost.l1_miss_chance;
  const double taken = l1_.serve(misses ? accepts_miss_at(time, cost) : time, l1_cycles_of(cost));
  in_flight_.hold_until(taken);
  if (cost.route == Route::global_queue) queued_.push_back({accepted, taken});
  double done = taken + cost.latency;
  if (misses) done += miss_cycles(taken, cost, chance < cost.l2_miss_chance);
  if (misses && !cost.is_store) latest_fill_ = done;
  if (draw() < cost.hit_on_miss_chance) done = std::max(done, latest_fill_);
  return {
      .accepted = accepted, .done = done, .holds_registers_until = cost.joins_group ? taken : 0};
}

// L1 serves the two kinds of queue in turn. So an instruction from a shared queue waits for the
// global accesses that L1 has accepted, but not for all that are still in their own queues.
Service MemoryPipeline::overtake(double time, const InstructionCost& cost) {
  l1_.serve(time, l1_cycles_of(cost));
  const double accepted = std::max(time, overtaking_.has_room_at());
  overtaking_at_ = std::max(overtaking_at_, time) + overtaking_slowdown * l1_cycles_of(cost);
  overtaking_.hold_until(overtaking_at_);
  return {.accepted = accepted, .done = overtaking_at_ + cost.latency};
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
  return std::max({time, l2_.free_at() - max_backlog, dram_.free_at() - max_backlog});
}

double MemoryPipeline::accepts_miss_at(double time, const InstructionCost& cost) const {
  return std::max(cost.is_store ? accepts_store_at(time) : time,
                  l2_.free_at() - (cost.joins_group ? max_copy_backlog : max_backlog));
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

// NVIDIA does not publish the policy. Of those that were tried against ncu's PC samples on an H100,
// the closest stays with a warp until its control code yields. Otherwise it favours the oldest
// block, and among warps of one age, the one that has waited longest. Younger blocks can starve
// under that rule, and the samples show them moving on by a few instructions at a time.

#include "simulation/scheduler.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to the same samples.
constexpr std::size_t pipe_queue_depth = 3;
constexpr std::size_t wgmma_queue_depth = 12;
// Once in this many cycles, the warp that has waited longest goes first.
constexpr double starvation_period = 1350;

// The lowest goes first.
std::tuple<bool, double, double> priority_of(const WarpStatus& status, bool favours_starved) {
  if (favours_starved) return {false, 0, status.time};
  return {!status.keeps_turn, status.block_start, status.time};
}

std::size_t pipe_of(const InstructionCost& cost) { return static_cast<std::size_t>(cost.pipe); }

}  // namespace

Scheduler::Scheduler(const MemoryQueues& memory_queues)
    : pipe_queues_(pipe_count, Queue(pipe_queue_depth)), memory_queues_(memory_queues) {
  pipe_queues_[static_cast<std::size_t>(Pipe::tensor)] = Queue(wgmma_queue_depth);
}

std::optional<std::size_t> Scheduler::choose(std::span<const WarpStatus> statuses) {
  const double now = wakes_at_;
  const bool favours_starved = now >= favours_starved_at_;
  std::optional<std::size_t> chosen;
  wakes_at_ = never;
  for (const std::size_t warp : warps_) {
    const WarpStatus& status = statuses[warp];
    if (status.next == nullptr) continue;
    const double ready = std::max(status.time, accepts_at(*status.next));
    wakes_at_ = std::min(wakes_at_, ready);
    if (ready > now) continue;
    if (warp == latest_ && status.keeps_turn && !favours_starved) {
      chosen = warp;
      break;
    }
    if (!chosen ||
        priority_of(status, favours_starved) < priority_of(statuses[*chosen], favours_starved))
      chosen = warp;
  }
  if (chosen) {
    latest_ = *chosen;
    if (favours_starved) favours_starved_at_ = now + starvation_period;
    wakes_at_ = free_at_ = now + 1;
  }
  return chosen;
}

double Scheduler::accepts_at(const InstructionCost& cost) const {
  if (cost.route == Route::fixed_latency) return pipes_.at(pipe_of(cost)).free_at();
  return cost.passes_l1() ? memory_queues_.has_room_at(cost.route)
                          : pipe_queues_[pipe_of(cost)].has_room_at();
}

Service Scheduler::execute(double time, const InstructionCost& cost) {
  const double end = pipes_.at(pipe_of(cost)).serve(time, cost.pipe_cycles);
  const Service service{.accepted = end - cost.pipe_cycles, .done = end + cost.latency};
  if (cost.route != Route::fixed_latency) pipe_queues_[pipe_of(cost)].hold_until(service.accepted);
  return service;
}

}  // namespace warpmeter::simulation

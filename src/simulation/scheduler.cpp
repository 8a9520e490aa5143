// NVIDIA does not publish the policy. Of those that were tried against ncu's PC samples on an H100,
// the closest stays with one warp for as long as it can, and otherwise favours the oldest block.

#include "simulation/scheduler.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to the same samples.
constexpr std::size_t pipe_queue_depth = 4;
constexpr std::size_t memory_queue_depth = 8;
// The warp that issued last goes first, unless the scheduler has been idle for this many cycles.
constexpr double greedy_cycles = 2;
// A warp of a younger block is passed over for no more than this many cycles.
constexpr double starving_cycles = 2500;

bool overtakes(const WarpStatus& younger, const WarpStatus& older, double now) {
  return younger.time < older.time &&
         (younger.block == older.block || now - younger.time > starving_cycles);
}

std::size_t pipe_of(const InstructionCost& cost) { return static_cast<std::size_t>(cost.pipe); }

}  // namespace

Scheduler::Scheduler()
    : pipe_queues_(pipe_count, Queue(pipe_queue_depth)), memory_queue_(memory_queue_depth) {}

std::optional<std::size_t> Scheduler::choose(std::span<const WarpStatus> statuses) {
  const double now = wakes_at_;
  std::optional<std::size_t> chosen;
  wakes_at_ = never;
  for (const std::size_t warp : warps_) {
    const WarpStatus& status = statuses[warp];
    if (status.next == nullptr) continue;
    const double ready = std::max(status.time, accepts_at(*status.next));
    wakes_at_ = std::min(wakes_at_, ready);
    if (ready > now) continue;
    if (warp == latest_ && now - free_at_ < greedy_cycles) {
      chosen = warp;
      break;
    }
    if (!chosen || overtakes(status, statuses[*chosen], now)) chosen = warp;
  }
  if (chosen) {
    latest_ = *chosen;
    wakes_at_ = free_at_ = now + 1;
  }
  return chosen;
}

double Scheduler::accepts_at(const InstructionCost& cost) const {
  if (cost.route == Route::fixed_latency) return pipes_.at(pipe_of(cost)).free_at();
  return (cost.route == Route::memory ? memory_queue_ : pipe_queues_[pipe_of(cost)]).has_room_at();
}

Service Scheduler::execute(double time, const InstructionCost& cost) {
  const double end = pipes_.at(pipe_of(cost)).serve(time, cost.pipe_cycles);
  const Service service{end - cost.pipe_cycles, end + cost.latency};
  if (cost.route != Route::fixed_latency) pipe_queues_[pipe_of(cost)].hold_until(service.accepted);
  return service;
}

}  // namespace warpmeter::simulation

// One of an SM's four warp schedulers, with the pipes and queues that belong to it.
#pragma once

#include <array>
#include <optional>

#include "simulation/load_store_unit.h"

namespace warpmeter::simulation {

// What a scheduler sees of a warp.
struct WarpStatus {
  double block_start = 0;
  double time = 0;                        // when the operands of its next instruction are ready
  const InstructionCost* next = nullptr;  // null while that time is not known
  bool keeps_turn = false;  // its last instruction did not yield, and it has hardly waited since
};

class Scheduler {
 public:
  explicit Scheduler(const MemoryQueues& memory_queues);

  // Warps are named by their indices in the span that `choose` gets.
  void add(std::size_t warp) { warps_.push_back(warp); }
  void remove(std::size_t warp) { std::erase(warps_, warp); }

  // No warp can issue before this time.
  [[nodiscard]] double wakes_at() const { return wakes_at_; }
  void wake_by(double time) { wakes_at_ = std::min(wakes_at_, std::max(time, free_at_)); }
  // Returns the warp that issues at `wakes_at`, if any can, and moves that time on.
  std::optional<std::size_t> choose(std::span<const WarpStatus> statuses);

  // When the instruction's pipe, or the queue before it, has room.
  [[nodiscard]] double accepts_at(const InstructionCost& cost) const;
  // Sends an instruction down one of this scheduler's own pipes.
  Service execute(double time, const InstructionCost& cost);

 private:
  std::vector<std::size_t> warps_;
  std::size_t latest_ = 0;  // the warp that issued last
  double wakes_at_ = never;
  double free_at_ = 0;
  double favours_starved_at_ = 0;
  std::array<Server, pipe_count> pipes_;
  std::vector<Queue> pipe_queues_;
  const MemoryQueues& memory_queues_;
};

}  // namespace warpmeter::simulation

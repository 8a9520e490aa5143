// What one warp has issued and may yet have to wait for.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "simulation/instruction_costs.h"
#include "simulation/queues.h"

namespace warpmeter::simulation {

// When an earlier instruction's result will be ready.
struct Pending {
  double ready = 0;
  std::uint32_t instruction = 0;

  void include(const Pending& other) {
    if (other.ready > ready) *this = other;
  }
};

// An instruction's times are not known while it is in a memory queue. A function that returns an
// optional gives nothing if it depends on such a one.
class PendingResults {
 public:
  // `change` is 1 as the instruction enters a memory queue, and -1 as it leaves.
  void count_queued(const TracedInstruction& instruction, int change);
  // `result` is when its result is ready, and for which instruction that waits.
  void note(const TracedInstruction& instruction, const InstructionCost& cost, std::uint32_t number,
            const Service& service, const Pending& result);

  // The last thing for which the instruction must wait.
  [[nodiscard]] std::optional<Pending> operands(const TracedInstruction& instruction,
                                                const InstructionCost& cost) const;
  // When its stores have left the SM and its atomics have returned, so that it may exit.
  [[nodiscard]] std::optional<Pending> drain() const;
  // These two wait until at most `allowed` groups are pending, and forget the others.
  std::optional<Pending> await_copies(std::size_t allowed);
  Pending await_products(std::size_t allowed) { return products_.await(allowed); }

 private:
  // cp.async, wgmma and the TMA's stores complete in groups.
  struct Groups {
    Pending open;
    std::deque<Pending> committed;

    Pending await(std::size_t allowed);
  };

  struct Scoreboard {
    Pending latest;
    int queued = 0;
  };

  std::array<Scoreboard, sass::scoreboard_count> scoreboards_;
  Groups copies_;
  Groups products_;
  Pending stores_;  // until L2 has them, which is what a fence waits for
  Pending before_exit_;
  int queued_ = 0;
  int queued_commits_ = 0;  // of groups of copies
};

}  // namespace warpmeter::simulation

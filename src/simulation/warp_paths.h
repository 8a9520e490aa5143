// Makes up paths through a kernel that run each basic block about as often as the real warps did.
//
// Only the counts are known, not the order. So a path takes the blocks in the order of their
// addresses, repeats the loops, and leaves each block out as often as its count requires. That also
// covers both sides of a divergent branch, and functions that follow the kernel.
#pragma once

#include <span>
#include <vector>

#include "model/modelling.h"

namespace warpmeter::simulation {

// The target of the instruction with this number, if it is a backward branch.
std::optional<std::uint32_t> loop_start(std::span<const TracedInstruction> instructions,
                                        std::uint32_t number);

class WarpPaths {
 public:
  // Loops are cut short, so that a path has about `max_length` instructions if it can.
  WarpPaths(std::span<const TracedInstruction> instructions, double max_length);

  // Returns the numbers of the instructions that a warp runs. The warps of a thread block agree on
  // the loops' trips, and on whether they run code that has a barrier. A path ends in its last
  // EXIT.
  [[nodiscard]] std::vector<std::uint32_t> path(std::uint32_t thread_block,
                                                std::uint32_t warp) const;

 private:
  // A basic block, a loop with a body, or the entry to a loop that only some warps reach.
  struct Region {
    std::uint32_t begin = 0;  // instruction numbers
    std::uint32_t end = 0;
    double rate = 0;  // executions for each iteration of the enclosing loop
    bool is_shared_by_block = false;
    std::vector<Region> body;
  };
  class Walk;

  [[nodiscard]] std::vector<Region> find_regions(std::uint32_t begin, std::uint32_t end,
                                                 double iterations, int depth) const;
  [[nodiscard]] double length_of(std::span<const Region> regions) const;

  std::span<const TracedInstruction> instructions_;
  std::vector<std::vector<std::uint32_t>> loop_ends_;  // by first instruction, innermost first
  // By instruction: the most times that any instruction before it, which leads to it, has run.
  std::vector<double> entries_;
  std::vector<Region> regions_;
  double max_rate_ = 0;
};

}  // namespace warpmeter::simulation

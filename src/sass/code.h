// A function's instrumented code while it is being generated.
#pragma once

#include <vector>

#include "sass/architecture.h"
#include "sass/instruction.h"

namespace warpmeter::sass {

// The branch offset from the instruction at index `from` to the instruction at index `to`.
constexpr std::int64_t branch_distance(std::size_t from, std::size_t to) {
  return static_cast<std::int64_t>((to - from - 1) * instruction_size);
}

struct Code {
  // A probe's forward branch, between two indices of `instructions`.
  struct Jump {
    std::size_t from = 0;
    std::size_t to = 0;
    bool skips_slow_path = false;
  };

  std::vector<Instruction> instructions;
  std::vector<Jump> jumps;  // in the order of `from`

  // Moves the slow paths to the end, and gives each jump its offset. The fast paths of a loop then
  // share cache lines, and run with no taken branch. Returns the new index of each instruction.
  std::vector<std::size_t> lay_out(const Architecture& architecture);
};

}  // namespace warpmeter::sass

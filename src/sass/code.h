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
    // How seldom a warp runs the instructions that the jump skips.
    enum class Skipped : std::uint8_t { usual_path, slow_path, cold_path };

    std::size_t from = 0;
    std::size_t to = 0;
    Skipped skipped = Skipped::usual_path;
  };

  std::vector<Instruction> instructions;
  std::vector<Jump> jumps;  // in the order of `from`

  // Moves the slow paths to the end, with the cold ones after them, and gives each jump its offset.
  // The fast paths of a loop then share cache lines, and run with no taken branch. A warp that
  // takes one slow path also prefetches the next. A cold path must not contain a slow one. Returns
  // the new index of each instruction.
  std::vector<std::size_t> lay_out(const Architecture& architecture);
};

}  // namespace warpmeter::sass

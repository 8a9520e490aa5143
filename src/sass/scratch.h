// The registers, predicate and scoreboard that probes work with.
#pragma once

#include <array>
#include <set>

#include "sass/program.h"

namespace warpmeter::sass {

struct Scratch {
  static constexpr std::size_t pair_count = 4;
  static constexpr unsigned stack_bytes = pair_count * 8;

  std::array<Register, pair_count> pairs{};  // the even register of each
  // They are the program's, and each probe keeps them below the top of the stack meanwhile.
  bool borrowed = false;
  Predicate predicate;
  bool predicate_borrowed = false;
  unsigned scoreboard = 0;
  unsigned register_scoreboards = 0;  // a mask of those that may stand for a register
  unsigned registers = 0;             // how many the kernel then needs
  // The operations that write their results after an unknown time.
  std::set<const Opcode*> late_writers;
};

// Registers above the program's own, if the kernel can have that many. This is much the faster way.
std::optional<Scratch> spare_scratch(const Program& program);

// Throws Error if there are none that are safe to borrow.
Scratch borrowed_scratch(const Program& program);

// The most registers that each thread can have, if this many blocks are to fit on an SM together.
unsigned register_limit(std::uint64_t threads_per_block, std::uint64_t blocks);

}  // namespace warpmeter::sass

// The registers, predicate and scoreboard that probes work with.
#pragma once

#include <set>

#include "sass/plan.h"

namespace warpmeter::sass {

struct ScratchRegisters {
  std::vector<Register> pairs;  // the even register of each
  // They are the program's, and each probe keeps them below the top of the stack meanwhile.
  bool borrowed = false;
  Predicate predicate;
  bool predicate_borrowed = false;
  unsigned scoreboard = 0;
  unsigned register_scoreboards = 0;  // a mask of those that may stand for a register
  unsigned registers = 0;             // how many the kernel then needs
  // The operations that write their results after an unknown time.
  std::set<const Opcode*> late_writers;

  [[nodiscard]] unsigned stack_bytes() const { return 8 * static_cast<unsigned>(pairs.size()); }
};

// Registers above the program's own, if the kernel can have that many. This is much the faster way.
std::optional<ScratchRegisters> spare_scratch(const ProbePlan& plan);

// Throws Error if there are none that are safe to borrow.
ScratchRegisters borrowed_scratch(const ProbePlan& plan);

// The most registers that each thread can have, if this many blocks are to fit on an SM together.
unsigned register_limit(std::uint64_t threads_per_block, std::uint64_t blocks);

}  // namespace warpmeter::sass

// The instructions that steer threads, or that depend on their own address.
#pragma once

#include <optional>

#include "sass/architecture.h"
#include "sass/opcodes.h"

namespace warpmeter::sass {

// An instruction whose operation is known.
struct DecodedInstruction {
  Instruction bits;
  const Opcode* opcode = nullptr;

  [[nodiscard]] Flow flow() const { return opcode->flow; }

  // A branch, call or return, as ncu counts them.
  [[nodiscard]] bool is_branch() const;
  // Whether other threads may run the next instruction than ran this one.
  [[nodiscard]] bool ends_block(const Architecture& architecture) const;
  // Whether its offset names its target outright, and not the base for a register.
  [[nodiscard]] bool is_direct() const;
  // The register in which each thread has a target of its own.
  [[nodiscard]] std::optional<Register> target_register() const;
  // Whether the guard alone decides between going on to the next instruction and leaving.
  [[nodiscard]] bool guard_decides() const;
  // Whether its predicates may send the threads of a warp two ways.
  [[nodiscard]] bool may_split() const;
  // Before Hopper, LEPC gives its own address with no offset to mend, so it cannot be moved.
  [[nodiscard]] bool is_pinned(const Architecture& architecture) const;

  // Its distance in bytes from the next instruction to the place that it names, if it has one.
  [[nodiscard]] std::optional<std::int64_t> offset(const Architecture& architecture) const;
  void set_offset(const Architecture& architecture, std::int64_t bytes);
};

void set_branch_offset(Instruction& branch, const Architecture& architecture, std::int64_t bytes);

}  // namespace warpmeter::sass

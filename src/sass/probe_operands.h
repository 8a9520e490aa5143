// Finds the registers and predicates that one of the probes' instructions reads and writes.
#pragma once

#include <bitset>
#include <vector>

#include "sass/instruction.h"

namespace warpmeter::sass {

// Registers are numbered as usual, and predicates after them.
inline constexpr unsigned first_predicate = zero_register + 1;
inline constexpr unsigned operand_count = first_predicate + Predicate::count;
using OperandSet = std::bitset<operand_count>;

struct Operands {
  std::vector<unsigned> reads;
  std::vector<unsigned> early_reads;  // predicates that are read as it is dispatched
  std::vector<unsigned> writes;
  int extra_latency = 0;  // the cycles by which its fixed latency exceeds that of arithmetic
  bool has_variable_latency = false;
  bool uses_memory = false;
  bool is_branch = false;
};

// Throws Error if probes do not use the opcode.
Operands operands_of(Instruction bits);

// What some instructions have yet to read and write.
struct PendingOperands {
  OperandSet reads;
  OperandSet writes;

  // Whether an instruction with these operands has to come after them.
  [[nodiscard]] bool conflicts_with(const Operands& operands) const;
  void include(const Operands& operands);
  void include(const PendingOperands& other);
};

}  // namespace warpmeter::sass

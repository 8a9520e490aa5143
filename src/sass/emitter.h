// What all probes are written with: their registers, their timing, and adding to a counter.
#pragma once

#include "sass/assemble.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Cycles until a result can be used: the longest of any architecture.
inline constexpr unsigned register_latency = 6;
inline constexpr unsigned predicate_latency = 13;
inline constexpr unsigned scoreboard_latency = 2;  // until a wait sees that it is held

constexpr std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high_half(std::uint64_t value) { return low_half(value >> 32U); }

class Emitter {
 public:
  // Appends to `code`. `counters` is the GPU address of the twin's memory.
  Emitter(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t counters,
          std::vector<Instruction>& code);

  // Where a borrowed pair is kept, from the stack pointer.
  static int stack_slot(std::size_t pair) { return -8 * static_cast<int>(pair + 1); }

 protected:
  Instruction& emit(Instruction instruction);
  // For one whose result comes after an unknown time.
  Instruction& emit_late(Instruction instruction);
  // These two are run by the lanes whose flag is clear.
  Instruction& emit_reduction(Instruction reduction);
  Instruction& emit_add(CounterIndex counter, Register value);
  // The lowest lane whose condition holds counts them all. It is left with the count in `value_`,
  // and is the only one whose flag is clear.
  void count_lanes(CounterIndex counter, Predicate condition);

  const ProbePlan& plan_;
  const ScratchRegisters& scratch_;
  const std::uint64_t counters_;
  std::vector<Instruction>& code_;
  unsigned next_wait_ = 0;  // the scoreboards that the next instruction is to wait for

  const Register address_;  // of this warp's copy of the counters
  const Register value_;    // its upper half stays 0
  const Register one_;
  const Register lower_lanes_;
  const Predicate flag_;
  const unsigned own_scoreboard_;  // as a mask
};

}  // namespace warpmeter::sass

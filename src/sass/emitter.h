// The base of all probe code generators: the scratch registers' roles, stall counts and
// scoreboards, and the sequence that adds to a counter.
#pragma once

#include "sass/assemble.h"
#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// The stall counts after which a result can be used: the longest of any supported architecture.
inline constexpr unsigned register_latency = 6;
inline constexpr unsigned predicate_latency = 13;
inline constexpr unsigned scoreboard_latency = 2;  // until a wait sees the scoreboard as held
inline constexpr unsigned max_stall = 15;

constexpr std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high_half(std::uint64_t value) { return low_half(value >> 32U); }

class Emitter {
 public:
  // Appends to `code`. `counters` is the GPU address of the probes' memory.
  Emitter(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t counters,
          Code& code);

  // The offset from the stack pointer at which a borrowed register pair is saved.
  static int stack_slot(std::size_t pair) { return -8 * static_cast<int>(pair + 1); }

 protected:
  Instruction& emit(Instruction instruction);
  // Emits an instruction that holds the probes' scoreboard until it has written its result.
  Instruction& emit_variable_latency(Instruction instruction);
  // These three emit an instruction and make the next instruction wait until it is complete.
  Instruction& emit_alu(Instruction instruction);
  Instruction& and_mask(Register to, Register from, std::uint32_t bits);
  void set_predicate(Instruction instruction);
  // Emits an instruction that holds the probes' scoreboard until it has read its registers.
  Instruction& emit_store(Instruction instruction);
  // Leaves no wait pending, so that a jump or another emitter can come next.
  void finish_waits();
  // Waits until no instruction of the program is still reading or writing a register.
  void await_program_registers();
  // These two emit a RED that runs only in the lanes whose `predicate_` is false.
  Instruction& emit_reduction(Instruction reduction);
  Instruction& emit_add(CounterIndex counter, Register value);
  // Adds the number of lanes whose `condition` is true to `counter`. The lowest of those lanes does
  // the add. Afterwards it has the count in `value_`, and it is the only lane whose `predicate_` is
  // false.
  void count_lanes(CounterIndex counter, Predicate condition);

  // Emits `body`, which the warp skips unless `condition` is true. The condition must be the same
  // in every active lane, so that the warp does not split.
  void only_if(Predicate condition, auto&& body) {
    const std::size_t skip = start_jump(!condition);
    body();
    land_jump(skip);
  }
  // The same, for a body that is placed out of line, since warps usually skip it.
  void slow_path_if(Predicate condition, auto&& body) {
    const std::size_t skip = code_.jumps.size();
    only_if(condition, body);
    code_.jumps[skip].skipped = Code::Jump::Skipped::slow_path;
  }
  // The same, for a body that is seldom run even where the slow paths always are.
  void cold_path_if(Predicate condition, auto&& body) {
    const std::size_t skip = code_.jumps.size();
    only_if(condition, body);
    code_.jumps[skip].skipped = Code::Jump::Skipped::cold_path;
  }
  // These emit a branch forward, and later make it lead to the next instruction.
  std::size_t start_jump(Predicate condition);
  void land_jump(std::size_t jump);

  const ProbePlan& plan_;
  const ScratchRegisters& scratch_;
  const std::uint64_t counters_;
  Code& code_;
  unsigned pending_waits_ = 0;  // the scoreboards that the next instruction must wait for

  const Register address_;      // a pair: the address of this warp's copy of the counters
  const Register value_;        // a pair whose upper half stays 0
  const Register one_;          // a pair that holds 1
  const Register lanemask_lt_;  // SR_LTMASK: the lanes below this one
  const Predicate predicate_;
  const unsigned probe_scoreboard_;  // as a mask
};

}  // namespace warpmeter::sass

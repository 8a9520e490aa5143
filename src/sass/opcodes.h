// The properties of a SASS opcode that instrumentation depends on. opcode_table.h and
// maxwell_opcodes.h list the opcodes; a kernel that contains any other is not instrumented.
#pragma once

#include <string_view>

#include "sass/instruction.h"

namespace warpmeter::sass {

// An instruction's role in control flow.
enum class Flow : std::uint8_t {
  none,
  barrier,            // BAR
  reconverge,         // BSYNC, ENDCOLLECTIVE: diverged threads may reconverge here
  warp_sync,          // WARPSYNC, which may also open a collective region
  set_reconvergence,  // BSSY, SSY and their like, which name a later reconvergence point
  pop_reconvergence,  // SYNC, BRK, CONT: before Volta, a branch to such a point
  branch,             // BRA
  indirect_branch,    // BRX, BRXU: an indirect branch to an offset in a register
  call,               // CALL.REL or CAL, within the section
  absolute_call,      // CALL.ABS or JCAL, to another section or to the driver's code
  ret,                // RET
  exit,
  load_pc,  // LEPC, which reads the program counter
};

namespace trait {
// Its guard is a uniform predicate.
inline constexpr unsigned uniform = 1U << 0U;
// It writes the predicates that its two predicate output fields name.
inline constexpr unsigned sets_predicate = 1U << 1U;
// It may write any predicate.
inline constexpr unsigned sets_any_predicate = 1U << 2U;
// It has variable latency, and writes its destination register when it completes.
inline constexpr unsigned variable_latency_write = 1U << 3U;
// It has variable latency, may have no result, and may read its source registers after issue.
inline constexpr unsigned variable_latency_read = 1U << 4U;
// It is asynchronous: no scoreboard shows when it has completed.
inline constexpr unsigned asynchronous = 1U << 5U;
// It changes how many registers the warp owns (setmaxnreg).
inline constexpr unsigned resizes_registers = 1U << 6U;
// It takes its target from the warp's call and reconvergence stack, as before Volta.
inline constexpr unsigned pops_target = 1U << 7U;
// Like `sets_predicate`, but the second field is unused or means something else.
inline constexpr unsigned sets_one_predicate = 1U << 8U;
}  // namespace trait

struct Opcode {
  unsigned operation = 0;  // the value of field::operation, or 0 before Volta
  std::string_view name;   // as nvdisasm prints it, without modifiers
  unsigned traits = 0;
  Flow flow = Flow::none;

  [[nodiscard]] bool has(unsigned any_of) const { return (traits & any_of) != 0; }
};

// Returns null if the opcode is unknown.
const Opcode* opcode_of(const Instruction& instruction, int sm);

}  // namespace warpmeter::sass

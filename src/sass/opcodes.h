// What probing needs to know of each operation. Code with any other is left alone.
#pragma once

#include <string_view>

#include "sass/instruction.h"

namespace warpmeter::sass {

// What an instruction has to do with where threads go next.
enum class Flow : std::uint8_t {
  none,
  barrier,         // BAR
  join,            // parted threads may go on together after it
  join_masked,     // WARPSYNC, which may also open a collective region
  mark,            // BSSY: names the place of a later join
  branch,          // BRA
  table_branch,    // to an offset in a register
  call,            // within the section
  absolute_call,   // to another section, or to the driver's code
  leave_function,  // RET
  exit,
  read_address,  // LEPC
};

namespace trait {
inline constexpr unsigned uniform = 1U << 0U;         // its guard is a uniform predicate
inline constexpr unsigned sets_predicate = 1U << 1U;  // those in its two output fields
inline constexpr unsigned sets_any_predicate = 1U << 2U;
inline constexpr unsigned writes_late = 1U << 3U;    // a register, after an unknown time
inline constexpr unsigned reads_late = 1U << 4U;     // the same, for one with no result
inline constexpr unsigned in_background = 1U << 5U;  // no scoreboard tells when it is done
inline constexpr unsigned resizes_registers = 1U << 6U;
}  // namespace trait

struct Opcode {
  unsigned operation = 0;
  std::string_view name;  // as nvdisasm spells it
  unsigned traits = 0;
  Flow flow = Flow::none;

  [[nodiscard]] bool has(unsigned any_of) const { return (traits & any_of) != 0; }
};

// Null if it is unknown.
const Opcode* opcode_of(const Instruction& instruction, int sm);

}  // namespace warpmeter::sass

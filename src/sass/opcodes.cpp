#include "sass/opcodes.h"

#include <algorithm>

#include "sass/opcode_table.h"

namespace warpmeter::sass {

const Opcode* opcode_of(const Instruction& instruction, int sm) {
  using opcode_table::rows;
  const unsigned operation = instruction.get(field::operation);
  for (const opcode_table::Variant& variant : opcode_table::variants) {
    if (variant.opcode.operation == operation && sm >= variant.first_sm && sm <= variant.last_sm &&
        instruction.get(variant.modifier) == variant.modifier_value) {
      return &variant.opcode;
    }
  }
  const auto* found = std::ranges::lower_bound(rows, operation, {}, &Opcode::operation);
  return found != rows.end() && found->operation == operation ? found : nullptr;
}

}  // namespace warpmeter::sass

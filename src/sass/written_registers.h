// Which registers an instruction may write. The answer errs towards too many.
#pragma once

#include "sass/access.h"

namespace warpmeter::sass {

struct WrittenRegisters {
  bool uniform = false;  // they are uniform registers
  Register first = 0;
  unsigned count = 0;
};

// Returns nothing if the instruction may write any register of either kind.
std::optional<WrittenRegisters> written_registers(const DecodedInstruction& instruction,
                                                  const Architecture& architecture);

}  // namespace warpmeter::sass

// Gives a probe's instructions the stalls and scoreboard waits that their operands need, and no
// more. An instruction that does not depend on the ones before it then runs while they complete.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Sets the control codes of the instructions from `begin` to the end of `code`, whose jumps must
// all have landed. A store keeps its read scoreboard, or its lack of one.
//
// Before them, no scratch register may be in use, and whatever the first one reads must be ready.
// After them, only the probes' scoreboard may still protect one.
void set_control_codes(Code& code, std::size_t begin, const ScratchRegisters& scratch);

}  // namespace warpmeter::sass

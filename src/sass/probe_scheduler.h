// Orders the probes' instructions so that independent ones run while others complete, and gives
// them the stalls and scoreboard waits that their operands need, and no more.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Schedules the instructions after the one at `lead`, whose jumps must all have landed. None moves
// across a jump or its target, and accesses to memory keep their order. A store keeps its read
// scoreboard, or its lack of one.
//
// The one at `lead` must wait until no scratch register is in use and every predicate that they
// read is ready. Its stall may grow. After them, only the probes' scoreboard may still protect one.
void schedule_probes(Code& code, std::size_t lead, const Architecture& architecture,
                     const ScratchRegisters& scratch);

}  // namespace warpmeter::sass

// Generates the code that marks an access's bytes in the write map.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends to `code`, once the probe has found the address and the participants. It clobbers both.
void mark_written_bytes(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

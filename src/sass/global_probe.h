// Counts the sectors of a request to global memory.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends to `code`, once the access probe has found the address, the participants and the rivals.
void count_global_request(const Probe& probe, const ProbePlan& plan,
                          const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

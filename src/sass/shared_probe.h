// Counts the wavefronts of a request to shared memory.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends to `code`, once the access probe has found the address and the participants.
void count_shared_request(const Probe& probe, const ProbePlan& plan,
                          const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

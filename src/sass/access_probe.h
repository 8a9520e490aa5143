// The probe that looks at the addresses of a load, store or atomic.
#pragma once

#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends it to `code`, where the probes' registers are set up and the operands are ready.
void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, std::vector<Instruction>& code);

}  // namespace warpmeter::sass

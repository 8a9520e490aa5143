// Emits the access probe, which measures the addresses of a load, store or atomic.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends the probe to `code`, for `schedule_probes`. At that point in the code, the scratch
// registers must be set up and the access's operands must be ready.
void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

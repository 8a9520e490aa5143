// Generates the code that appends to the address trace. Each function appends to `code`, and
// `counters` is the GPU address of the probes' memory.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Initialises `scratch.trace_state()`.
void write_trace_set_up(const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code);

// Traces an access and its followers, once its probe has found the address and the participants.
// It leaves both intact.
void write_trace_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                       std::uint64_t counters, Code& code);

// Counts a copy by the TMA, and traces it as one box.
void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

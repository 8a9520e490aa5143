// Generates the code that appends to the address trace. Each function appends to `code`, for
// `schedule_probes`, and `counters` is the GPU address of the probes' memory.
#pragma once

#include <functional>

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Initialises `scratch.trace_state()`.
void write_trace_set_up(const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code);

// Traces an access and its followers, once its probe has found the address and the participants.
// It leaves the latter and the address's lower half intact. `start_counting` emits code that needs
// the whole address, and can run while the trace is decided on. Its results are valid at the end.
void write_trace_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                       std::uint64_t counters, Code& code,
                       const std::function<void()>& start_counting);

// Counts a copy by the TMA, and traces it as one box.
void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass

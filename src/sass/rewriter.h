// Makes the twin of a module: a copy in which one kernel, and all that it calls, counts.
//
// Each function is written again, with its probes, behind its original code. Every original
// instruction then becomes a jump to its copy. So direct branches stay within the new code, while
// return addresses, jump tables and function offsets, which all name the old, remain right.
#pragma once

#include "sass/plan.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// `counters` is the GPU address of `plan.memory_bytes()` bytes. Throws Error, with the reason, if
// the twin could not be made to behave as the original.
Bytes instrument_module(const Cubin& cubin, const SymbolAddresses& addresses, const ProbePlan& plan,
                        const ScratchRegisters& scratch, std::uint64_t counters);

}  // namespace warpmeter::sass

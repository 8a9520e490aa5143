// The binary rewriter. It makes an instrumented module: a copy of a cubin in which one kernel, and
// every function that it calls, has probes.
//
// Each function is copied, with its probes, to the end of its own section. Every original
// instruction is then replaced by a trampoline: a branch to its copy. Direct branches stay within
// the new code, while return addresses, jump tables and function offsets, which all refer to the
// original offsets, remain valid.
#pragma once

#include "sass/plan.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Returns the instrumented cubin. `counters` is the GPU address of `plan.memory_bytes()` bytes.
// Throws Error, with the reason, if the instrumented kernel cannot be made to behave like the
// original.
Bytes instrument_module(const Cubin& cubin, const SymbolAddresses& addresses, const ProbePlan& plan,
                        const ScratchRegisters& scratch, std::uint64_t counters);

}  // namespace warpmeter::sass

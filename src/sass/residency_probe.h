// Emits the probes that fill in the residency table.
//
// They must not change the kernel's occupancy, so they have no registers of their own. They run
// where a thread's registers are dead: before its first instruction, and just before it exits.
#pragma once

#include "sass/code.h"
#include "sass/scratch.h"

namespace warpmeter::sass {

// Appends a `warp_entry` or `warp_exit` probe to `code`. `table` is the table's GPU address.
void write_residency_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t table, Code& code);

}  // namespace warpmeter::sass

// An assembler for the instructions of Maxwell and Pascal that probes are translated into. Each
// function is named after the opcode that nvdisasm prints. The instruction that it returns is
// unpacked and unguarded, and has an empty control code. None writes the condition code.
#pragma once

#include "sass/assemble.h"

namespace warpmeter::sass::maxwell::assemble {

using sass::assemble::Combine;
using sass::assemble::Compare;

Instruction nop();
Instruction mov(Register to, Register from);
Instruction mov32i(Register to, std::uint32_t value);
// to = c[0x0][offset]
Instruction mov_constant(Register to, unsigned offset);
// Special registers have the numbers that they have on Volta.
Instruction s2r(Register to, unsigned special);
// to = a + b, or a - b
Instruction iadd(Register to, Register a, Register b, bool subtracts = false);
// to = the lower or the upper half of from * factor
Instruction imul32i(Register to, Register from, std::uint32_t factor, bool upper_half = false);
// to = from >> bits
Instruction shr(Register to, Register from, Register bits);
Instruction lop3(Register to, unsigned table, Register a, Register b, Register c = zero_register);
// to = the number of set bits in `from`, or of clear bits if `zeros` is true
Instruction popc(Register to, Register from, bool zeros);
// to = the position of the highest set bit
Instruction flo(Register to, Register from);
// to = a < b ? -1 : 0
Instruction iset_less(Register to, Register a, Register b);
// to = (a `compare` b) `combine` with
Instruction isetp(Predicate to, Register a, Compare compare, Register b,
                  Combine combine = Combine::logical_and, Predicate with = always);
// to = the condition code passes `test`, && with
Instruction csetp(Predicate to, unsigned test, Predicate with);
// to = condition ? 1 : 0
Instruction sel(Register to, Predicate condition);
// The modes are numbered as on Volta, from ALL.
Instruction vote(unsigned mode, Register lanes, Predicate result, Predicate condition);
// to = `from` in the lane that `lane` names, or in this lane if that is above `last_lane`
Instruction shfl(Register to, Register from, Register lane, unsigned last_lane = warp_size - 1);

// These store and load a register pair at an offset from the stack pointer.
Instruction stl(std::int64_t offset, Register pair);
Instruction ldl(Register pair, std::int64_t offset);
// Atomically adds the 64-bit `value` to global memory at `address` + `offset`.
Instruction red(Register address, std::int64_t offset, Register value);

// Branches by a number of instructions from the next one.
Instruction bra(std::int64_t instructions);

}  // namespace warpmeter::sass::maxwell::assemble

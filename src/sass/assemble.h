// The few instructions that probes are made of. Each is named as nvdisasm would print it, is
// unguarded, holds no scoreboard and stalls one cycle.
#pragma once

#include "sass/architecture.h"
#include "sass/instruction.h"

namespace warpmeter::sass::assemble {

enum class Special : std::uint8_t { virtual_id = 0x03, lower_lanes = 0x39 };
enum class Vote : std::uint8_t { any = 1, same = 2 };
enum class Compare : std::uint8_t { equal = 2, unequal = 5 };
enum class Combine : std::uint8_t { both = 0, either = 1 };

Instruction nop();
Instruction mov(Register to, std::uint32_t value);
Instruction s2r(Register to, Special from);
// to = from * factor
Instruction imad(Register to, Register from, std::uint32_t factor);
// The pair `sum` += from * factor
Instruction imad_wide(Register sum, Register from, std::uint32_t factor);
// to = from >> bits
Instruction shf_right(Register to, Register from, unsigned bits);
// to = a & b, and any = (to != 0) || otherwise
Instruction lop3_and(Register to, Predicate any, Register a, Register b, Predicate otherwise);
// to = the number of ones, or of zeros
Instruction popc(Register to, Register from, bool zeros = false);
// to = (from `compare` value) `combine` with
Instruction isetp(Predicate to, Register from, Compare compare, std::uint32_t value,
                  Combine combine = Combine::both, Predicate with = always);
// to = condition ? 1 : 0
Instruction sel(Register to, Predicate condition);
// to = a && b, where `b` may be a uniform predicate
Instruction plop3_and(Predicate to, Predicate a, Predicate b, bool b_is_uniform = false);
// lanes = the active ones whose `condition` holds, and result = the outcome of the vote
Instruction vote(Vote kind, Register lanes, Predicate result, Predicate condition);
// lanes = the active ones that have the same `value` as this one
Instruction match(Register lanes, Register value);

// Of a pair, at an offset from the stack pointer.
Instruction stl(int offset, Register pair);
Instruction ldl(Register pair, int offset);
// Atomically adds the pair `value` at an offset from the pair `address`.
Instruction red(const Architecture& architecture, Register address, std::uint32_t offset,
                Register value);

// To so many bytes from the next instruction.
Instruction bra(const Architecture& architecture, std::int64_t bytes);
// To an address that a relocation fills in.
Instruction call();

}  // namespace warpmeter::sass::assemble

// The few instructions that probes are made of. Each is named as nvdisasm would print it, is
// unguarded, holds no scoreboard and stalls one cycle.
#pragma once

#include "sass/access.h"

namespace warpmeter::sass::assemble {

enum class Special : std::uint8_t { virtual_id = 0x03, lower_lanes = 0x39 };
enum class Vote : std::uint8_t { any = 1, same = 2 };
enum class Compare : std::uint8_t { equal = 2, unequal = 5 };
enum class Combine : std::uint8_t { both = 0, either = 1 };

// LOP3's truth table for a function of its operands is that function of these.
namespace operand {
inline constexpr unsigned a = 0xF0;
inline constexpr unsigned b = 0xCC;
inline constexpr unsigned c = 0xAA;
}  // namespace operand

Instruction nop();
Instruction mov(Register to, std::uint32_t value);
Instruction mov_uniform(Register to, unsigned uniform);
Instruction s2r(Register to, Special from);
// to = from * factor + plus
Instruction imad(Register to, Register from, std::uint32_t factor, Register plus = zero_register);
// The pair `sum` += from * factor
Instruction imad_wide(Register sum, Register from, std::uint32_t factor);
// to = from >> bits
Instruction shf_right(Register to, Register from, unsigned bits);
Instruction shf_right_by(Register to, Register from, Register bits);
// to = table(a, b, c), and any = (to != 0) || otherwise
Instruction lop3(Register to, unsigned table, Register a, Register b, Register c = zero_register,
                 Predicate any = always, Predicate otherwise = never);
// The same, with a number for `b`.
Instruction lop3_number(Register to, unsigned table, Register a, std::uint32_t b,
                        Register c = zero_register, Predicate any = always);
inline Instruction lop3_and(Register to, Predicate any, Register a, Register b,
                            Predicate otherwise) {
  return lop3(to, operand::a & operand::b, a, b, zero_register, any, otherwise);
}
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
// to = whether the generic address in a pair lies in this space
Instruction qspc(Predicate to, Space space, Register address);

// Of a pair, at an offset from the stack pointer.
Instruction stl(int offset, Register pair);
Instruction ldl(Register pair, int offset);
// Loads a pair from the global address in a pair.
Instruction ldg(const Architecture& architecture, Register pair, Register address);
// Atomically adds the pair `value` at an offset from the pair `address`.
Instruction red(const Architecture& architecture, Register address, std::uint32_t offset,
                Register value);
// Atomically sets the bits of `value` in the word at the pair `address`.
Instruction red_or(const Architecture& architecture, Register address, Register value);

// To so many bytes from the next instruction.
Instruction bra(const Architecture& architecture, std::int64_t bytes);
// To an address that a relocation fills in.
Instruction call();

}  // namespace warpmeter::sass::assemble

// An assembler for the few SASS instructions that probes use. Each function is named after the
// opcode that nvdisasm prints. The instruction that it returns is unguarded, holds no scoreboard
// and, unless it is a branch, stalls for one cycle.
#pragma once

#include "sass/access.h"

namespace warpmeter::sass::assemble {

enum class SpecialRegister : std::uint8_t {
  lane_id = 0x00,
  virtual_id = 0x03,
  lanemask_lt = 0x39,
  sm_id = 0x43,
  clock = 0x50,
  global_timer = 0x52,
};
// From this bit up, SR_VIRTID holds the warp's slot in its SM, and then identifies the SM.
inline constexpr unsigned warp_id_shift = 8;

enum class Vote : std::uint8_t { any = 1, equal = 2 };
enum class Compare : std::uint8_t { less = 1, equal = 2, not_equal = 5, at_least = 6 };
enum class Combine : std::uint8_t { logical_and = 0, logical_or = 1 };

// To get LOP3's lookup table for a function, apply the function to these constants: `a & ~b`.
namespace operand {
inline constexpr unsigned a = 0xF0;
inline constexpr unsigned b = 0xCC;
inline constexpr unsigned c = 0xAA;
}  // namespace operand

// Where these functions put the operands that have no field in instruction.h.
namespace operand_field {
inline constexpr Field memory_offset{40, 24};
inline constexpr Field last_lane{40, 5};
inline constexpr Field invert{63, 1};
inline constexpr Field special_register{72, 8};
inline constexpr Field truth_table{72, 8};
inline constexpr Field vote_mode{72, 2};
inline constexpr Field space{73, 2};
inline constexpr Field combination{74, 2};
inline constexpr Field comparison{76, 3};
inline constexpr Field matches_any{79, 1};
}  // namespace operand_field
inline constexpr unsigned wide_imad_operation = 0x025;

Instruction nop();
Instruction mov(Register to, std::uint32_t value);
Instruction mov_uniform(Register to, unsigned uniform);
Instruction s2r(Register to, SpecialRegister from);
// Reads a 64-bit clock into a register pair.
Instruction cs2r(Register pair, SpecialRegister from);
// to = from * factor + plus
Instruction imad(Register to, Register from, std::uint32_t factor, Register plus = zero_register);
Instruction imad_registers(Register to, Register from, Register factor, Register plus);
// to = from * factor + plus, where `to` and `plus` are register pairs
Instruction imad_wide(Register to, Register from, std::uint32_t factor, Register plus);
inline Instruction imad_wide(Register sum, Register from, std::uint32_t factor) {
  return imad_wide(sum, from, factor, sum);
}
// to = from >> bits
Instruction shf_right(Register to, Register from, unsigned bits);
Instruction shf_right_by(Register to, Register from, Register bits);
// to = the lower half of (the register pair `from` >> bits)
Instruction shf_right_wide(Register to, Register from, unsigned bits);
// to = table(a, b, c), and any = (to != 0) || otherwise
Instruction lop3(Register to, unsigned table, Register a, Register b, Register c = zero_register,
                 Predicate any = always, Predicate otherwise = never);
// The same as lop3, with an immediate for `b`.
Instruction lop3_immediate(Register to, unsigned table, Register a, std::uint32_t b,
                           Register c = zero_register, Predicate any = always);
inline Instruction lop3_and(Register to, Predicate any, Register a, Register b,
                            Predicate otherwise) {
  return lop3(to, operand::a & operand::b, a, b, zero_register, any, otherwise);
}
// to = the number of set bits in `from`, or of clear bits if `zeros` is true
Instruction popc(Register to, Register from, bool zeros = false);
// to = the number of the highest set bit in `from`, or -1 if there is none
Instruction flo(Register to, Register from);
// to = the bits of `from` in reverse order
Instruction brev(Register to, Register from);
// to = (from `compare` value) `combine` with
Instruction isetp(Predicate to, Register from, Compare compare, std::uint32_t value,
                  Combine combine = Combine::logical_and, Predicate with = always);
// to = (from `compare` other) `combine` with
Instruction isetp_registers(Predicate to, Register from, Compare compare, Register other,
                            Combine combine = Combine::logical_and, Predicate with = always);
// to = condition ? 1 : 0
Instruction sel(Register to, Predicate condition);
// These copy the predicates in `mask` to and from the same bits of a register.
Instruction p2r(Register to, std::uint32_t mask);
Instruction r2p(Register from, std::uint32_t mask);
// to = a && b, where `b` may be a uniform predicate
Instruction plop3_and(Predicate to, Predicate a, Predicate b, bool b_is_uniform = false);
// lanes = the mask of active lanes whose `condition` is true, and result = the vote's result
Instruction vote(Vote kind, Register lanes, Predicate result, Predicate condition);
// lanes = the mask of active lanes that have the same `value` as this lane
Instruction match(Register lanes, Register value);
// lanes = the mask of active lanes if they all have the same `value`, and otherwise 0
Instruction match_all(Register lanes, Register value);
// to = `from` in the lane that the low 5 bits of `lane` name, or in this lane if that is above
// `last_lane`
Instruction shfl(Register to, Register from, Register lane, unsigned last_lane);
// to = whether the generic address in the register pair `address` points into `space`
Instruction qspc(Predicate to, Space space, Register address);

// These store and load a register pair at an offset from the stack pointer.
Instruction stl(int offset, Register pair);
Instruction ldl(Register pair, int offset);
// These load and store 4, 8 or 16 bytes of global memory, at `offset` from the register pair
// `address`. The data is in consecutive registers.
Instruction ldg(const Architecture& architecture, Register to, Register address,
                std::uint32_t offset = 0, unsigned bytes = 8);
Instruction stg(const Architecture& architecture, Register address, std::uint32_t offset,
                Register from, unsigned bytes);
// Atomically adds the 32-bit `value` to global memory, and returns what was there in `to`.
Instruction atom_add(const Architecture& architecture, Register to, Register address,
                     Register value);
// Atomically adds the 64-bit `value` to global memory at `address` + `offset`. Both registers are
// pairs.
Instruction red(const Architecture& architecture, Register address, std::uint32_t offset,
                Register value);
// Atomically ORs the 32-bit `value` into global memory at the register pair `address`.
Instruction red_or(const Architecture& architecture, Register address, Register value);

// How many registers hold the data of one of the above accesses, or the result of an IMAD.WIDE.
unsigned data_words(Instruction instruction);

// Branches by an offset in bytes from the next instruction.
Instruction bra(const Architecture& architecture, std::int64_t bytes);
// Calls an absolute address, which a relocation must fill in.
Instruction call();

}  // namespace warpmeter::sass::assemble

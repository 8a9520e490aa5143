#include "sass/maxwell_assemble.h"

#include "sass/maxwell_instruction.h"

namespace warpmeter::sass::maxwell::assemble {
namespace {

constexpr Field predicate_operand = in_word(39, 4);
constexpr Field quad_lanes = in_word(39, 4);
constexpr unsigned whole_quad = 0xf;
constexpr Field stack_offset = in_word(20, 24);

Instruction with_prefix(unsigned bits) { return unpack(0).set(prefix, bits).only_if(always); }

Instruction with_registers(unsigned bits, Register to, Register a, Register b) {
  return with_prefix(bits)
      .set(field::destination, to)
      .set(field::source_a, a)
      .set(second_register, b);
}

Instruction comparison(unsigned bits, Register a, Compare compare, Register b, Predicate with) {
  return with_registers(bits, 0, a, b)
      .set(in_word(49, 3), static_cast<unsigned>(compare))
      .set(predicate_operand, with.bits());
}

Instruction setting(Instruction instruction, Predicate to) {
  return instruction.set(in_word(3, 3), to.index).set(in_word(0, 3), always.index);
}

}  // namespace

Instruction nop() { return with_prefix(0x50b0).set(in_word(8, 5), condition_code_true); }

Instruction mov(Register to, Register from) {
  return with_registers(0x5c98, to, 0, from).set(quad_lanes, whole_quad);
}

Instruction mov32i(Register to, std::uint32_t value) {
  return with_registers(0x0100, to, 0, 0).set(immediate, value).set(in_word(12, 4), whole_quad);
}

Instruction mov_constant(Register to, unsigned offset) {
  return mov(to, 0).set(prefix, 0x4c98).set(in_word(20, 14), offset / 4);
}

Instruction s2r(Register to, unsigned special) { return with_registers(0xf0c8, to, 0, special); }

Instruction iadd(Register to, Register a, Register b, bool subtracts) {
  return with_registers(0x5c10, to, a, b).set(in_word(48, 1), subtracts ? 1 : 0);
}

Instruction imul32i(Register to, Register from, std::uint32_t factor, bool upper_half) {
  return with_registers(0x1f00, to, from, 0)
      .set(immediate, factor)
      .set(in_word(53, 1), upper_half ? 1 : 0);
}

Instruction shr(Register to, Register from, Register bits) {
  return with_registers(0x5c28, to, from, bits);
}

Instruction lop3(Register to, unsigned table, Register a, Register b, Register c) {
  return with_registers(0x5be0, to, a, b)
      .set(third_register, c)
      .set(in_word(28, 8), table)
      .set(in_word(48, 3), always.index);
}

Instruction popc(Register to, Register from, bool zeros) {
  return with_registers(0x5c08, to, 0, from).set(in_word(40, 1), zeros ? 1 : 0);
}

Instruction flo(Register to, Register from) { return with_registers(0x5c30, to, 0, from); }

Instruction iset_less(Register to, Register a, Register b) {
  return comparison(0x5b50, a, Compare::less, b, always).set(field::destination, to);
}

Instruction isetp(Predicate to, Register a, Compare compare, Register b, Combine combine,
                  Predicate with) {
  return setting(comparison(0x5b60, a, compare, b, with), to)
      .set(in_word(45, 2), static_cast<unsigned>(combine));
}

Instruction csetp(Predicate to, unsigned test, Predicate with) {
  return setting(with_prefix(0x50a0), to)
      .set(in_word(8, 5), test)
      .set(predicate_operand, with.bits());
}

Instruction sel(Register to, Predicate condition) {
  return with_registers(0x38a0, to, zero_register, 1).set(predicate_operand, (!condition).bits());
}

Instruction vote(unsigned mode, Register lanes, Predicate result, Predicate condition) {
  return with_registers(0x50d8, lanes, 0, 0)
      .set(in_word(48, 2), mode)
      .set(in_word(45, 3), result.index)
      .set(predicate_operand, condition.bits());
}

Instruction shfl(Register to, Register from, Register lane, unsigned last_lane) {
  constexpr Field last_lane_is_immediate = in_word(29, 1);
  constexpr Field clamp = in_word(34, 13);
  return with_registers(0xef10, to, from, lane)
      .set(last_lane_is_immediate, 1)
      .set(clamp, last_lane)
      .set(in_word(48, 3), always.index);
}

Instruction stl(std::int64_t offset, Register pair) {
  return with_registers(0xef55, pair, stack_pointer, 0).set(stack_offset, offset);
}

Instruction ldl(Register pair, std::int64_t offset) {
  return with_registers(0xef45, pair, stack_pointer, 0).set(stack_offset, offset);
}

Instruction red(Register address, std::int64_t offset, Register value) {
  constexpr unsigned unsigned_64 = 2;
  return with_registers(0xebf9, value, address, 0)
      .set(in_word(20, 3), unsigned_64)
      .set(in_word(28, 20), offset);
}

Instruction bra(std::int64_t instructions) {
  return with_prefix(0xe240)
      .set(condition_code_test, condition_code_true)
      .set(distance, instructions)
      .set(is_relative, 1);
}

}  // namespace warpmeter::sass::maxwell::assemble

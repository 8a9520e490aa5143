#include "sass/assemble.h"

#include <bit>

#include "sass/control.h"

namespace warpmeter::sass::assemble {
namespace {

constexpr Field wide_address{72, 1};
constexpr Field access_size{73, 3};
constexpr unsigned eight_bytes = 5;
constexpr unsigned unsigned_32_atomic = 0;
constexpr unsigned unsigned_64_atomic = 2;
constexpr Field memory_order{77, 4};
constexpr Field eviction_priority{84, 3};
constexpr unsigned evict_normal = 1;
constexpr Field shift_type{73, 2};
constexpr Field shift_high_word{80, 1};
constexpr unsigned branch_stall = 5;

template <class Enum>
unsigned encode(Enum value) {
  return static_cast<unsigned>(value);
}

Instruction make(unsigned code) {
  return Instruction{}
      .set(field::operation_and_form, code)
      .only_if(always)
      .stall(1)
      .set(field::write_scoreboard, no_scoreboard)
      .set(field::read_scoreboard, no_scoreboard);
}

Instruction make(unsigned code, Register to, Register from) {
  return make(code).set(field::destination, to).set(field::source_a, from);
}

Instruction multiply_add(unsigned code, Register to, Register from, std::uint32_t factor,
                         Register plus) {
  return make(code, to, from)
      .set(field::immediate, factor)
      .set(field::source_c, plus)
      .set(field::predicate_out, always.index)
      .set(field::predicate_in, never.bits());
}

Instruction stack_access(unsigned code, int offset) {
  return make(code)
      .set(field::source_a, stack_pointer)
      .set(operand_field::memory_offset, offset)
      .set(access_size, eight_bytes)
      .set(eviction_priority, evict_normal);
}

// This is the form without a memory descriptor, which needs no uniform register.
Instruction global_access(const Architecture& architecture, unsigned code, Register address,
                          std::uint32_t offset, unsigned bytes) {
  constexpr unsigned weak_before_ampere = 7;
  return make(code)
      .set(field::source_a, address)
      .set(operand_field::memory_offset, offset)
      .set(wide_address, 1)
      .set(access_size, std::bit_width(bytes) + 1)
      .set(memory_order, architecture.is_before_ampere() ? weak_before_ampere : 0)
      .set(eviction_priority, evict_normal);
}

}  // namespace

Instruction nop() { return make(0x918); }

Instruction mov(Register to, std::uint32_t value) {
  constexpr Field quad_lanes{72, 4};
  return make(0x802, to, 0).set(field::immediate, value).set(quad_lanes, 0xF);
}

Instruction mov_uniform(Register to, unsigned uniform) {
  return mov(to, uniform).set(field::operation_and_form, 0xc02).set(field::has_uniform_operand, 1);
}

Instruction s2r(Register to, SpecialRegister from) {
  return make(0x919, to, 0).set(operand_field::special_register, encode(from));
}

Instruction cs2r(Register pair, SpecialRegister from) {
  constexpr Field both_halves{80, 1};
  return s2r(pair, from).set(field::operation_and_form, 0x805).set(both_halves, 1);
}

Instruction imad(Register to, Register from, std::uint32_t factor, Register plus) {
  return multiply_add(0x824, to, from, factor, plus);
}

Instruction imad_registers(Register to, Register from, Register factor, Register plus) {
  return multiply_add(0x224, to, from, factor, plus);
}

Instruction imad_wide(Register to, Register from, std::uint32_t factor, Register plus) {
  return multiply_add(0x825, to, from, factor, plus);
}

Instruction shf_right(Register to, Register from, unsigned bits) {
  constexpr unsigned unsigned_32 = 3;
  constexpr Field shift_right{76, 1};
  return make(0x819, to, zero_register)
      .set(field::immediate, bits)
      .set(field::source_c, from)
      .set(shift_type, unsigned_32)
      .set(shift_right, 1)
      .set(shift_high_word, 1);
}

Instruction shf_right_by(Register to, Register from, Register bits) {
  return shf_right(to, from, bits).set(field::operation_and_form, 0x219);
}

Instruction shf_right_wide(Register to, Register from, unsigned bits) {
  constexpr unsigned unsigned_64 = 1;
  return shf_right(to, from + 1, bits)
      .set(field::source_a, from)
      .set(shift_type, unsigned_64)
      .set(shift_high_word, 0);
}

Instruction lop3(Register to, unsigned table, Register a, Register b, Register c, Predicate any,
                 Predicate otherwise) {
  return make(0x212, to, a)
      .set(field::source_b, b)
      .set(field::source_c, c)
      .set(operand_field::truth_table, table)
      .set(field::predicate_out, any.index)
      .set(field::predicate_in, otherwise.bits());
}

Instruction lop3_immediate(Register to, unsigned table, Register a, std::uint32_t b, Register c,
                           Predicate any) {
  return lop3(to, table, a, 0, c, any)
      .set(field::operation_and_form, 0x812)
      .set(field::immediate, b);
}

Instruction popc(Register to, Register from, bool zeros) {
  return make(0x309, to, 0).set(field::source_b, from).set(operand_field::invert, zeros ? 1 : 0);
}

Instruction flo(Register to, Register from) {
  return make(0x300, to, 0).set(field::source_b, from).set(field::predicate_out, always.index);
}

Instruction brev(Register to, Register from) {
  return make(0x301, to, 0).set(field::source_b, from);
}

Instruction isetp(Predicate to, Register from, Compare compare, std::uint32_t value,
                  Combine combine, Predicate with) {
  constexpr Field low_half_result{68, 4};
  return make(0x80c, 0, from)
      .set(field::immediate, value)
      .set(low_half_result, always.bits())
      .set(operand_field::combination, encode(combine))
      .set(operand_field::comparison, encode(compare))
      .set(field::predicate_out, to.index)
      .set(field::second_predicate_out, always.index)
      .set(field::predicate_in, with.bits());
}

Instruction isetp_registers(Predicate to, Register from, Compare compare, Register other,
                            Combine combine, Predicate with) {
  return isetp(to, from, compare, other, combine, with).set(field::operation_and_form, 0x20c);
}

Instruction sel(Register to, Predicate condition) {
  return make(0x807, to, zero_register)
      .set(field::immediate, 1)
      .set(field::predicate_in, (!condition).bits());
}

Instruction p2r(Register to, std::uint32_t mask) {
  return make(0x803, to, zero_register).set(field::immediate, mask);
}

Instruction r2p(Register from, std::uint32_t mask) {
  return make(0x804, 0, from).set(field::immediate, mask);
}

Instruction plop3_and(Predicate to, Predicate a, Predicate b, bool b_is_uniform) {
  constexpr Field third_is_uniform{67, 1};
  constexpr Field third{68, 4};
  constexpr Field truth_table_top{72, 5};
  constexpr Field second{77, 4};
  return make(0x81c)
      .set(field::predicate_in, a.bits())
      .set(second, always.bits())
      .set(third, b.bits())
      .set(third_is_uniform, b_is_uniform ? 1 : 0)
      .set(truth_table_top, 0x10)
      .set(field::predicate_out, to.index)
      .set(field::second_predicate_out, always.index);
}

Instruction vote(Vote kind, Register lanes, Predicate result, Predicate condition) {
  return make(0x806, lanes, 0)
      .set(operand_field::vote_mode, encode(kind))
      .set(field::predicate_out, result.index)
      .set(field::predicate_in, condition.bits());
}

Instruction match(Register lanes, Register value) {
  return match_all(lanes, value).set(operand_field::matches_any, 1);
}

Instruction match_all(Register lanes, Register value) {
  return make(0x3a1, lanes, value).set(field::predicate_out, always.index);
}

Instruction shfl(Register to, Register from, Register lane, unsigned last_lane) {
  return make(0x589, to, from)
      .set(field::source_b, lane)
      .set(operand_field::last_lane, last_lane)
      .set(field::predicate_out, always.index);
}

Instruction qspc(Predicate to, Space space, Register address) {
  return make(0x3aa, zero_register, address)
      .set(wide_address, 1)
      .set(operand_field::space, encode(space))
      .set(field::predicate_out, to.index);
}

Instruction stl(int offset, Register pair) {
  return stack_access(0x387, offset).set(field::source_b, pair);
}

Instruction ldl(Register pair, int offset) {
  return stack_access(0x983, offset).set(field::destination, pair);
}

Instruction ldg(const Architecture& architecture, Register to, Register address,
                std::uint32_t offset, unsigned bytes) {
  return global_access(architecture, 0x381, address, offset, bytes)
      .set(field::destination, to)
      .set(field::predicate_out, always.index);
}

Instruction stg(const Architecture& architecture, Register address, std::uint32_t offset,
                Register from, unsigned bytes) {
  return global_access(architecture, 0x386, address, offset, bytes).set(field::source_b, from);
}

Instruction red(const Architecture& architecture, Register address, std::uint32_t offset,
                Register value) {
  return global_access(architecture, 0x98e, address, offset, 8)
      .set(field::source_b, value)
      .set(access_size, unsigned_64_atomic)
      .set(memory_order, architecture.atomic_scope);
}

Instruction atom_add(const Architecture& architecture, Register to, Register address,
                     Register value) {
  return red(architecture, address, 0, value)
      .set(field::operation_and_form, 0x3a8)
      .set(access_size, unsigned_32_atomic)
      .set(field::destination, to)
      .set(field::source_c, zero_register)
      .set(field::predicate_out, always.index);
}

Instruction red_or(const Architecture& architecture, Register address, Register value) {
  constexpr Field reduction{87, 3};
  constexpr unsigned bitwise_or = 6;
  return red(architecture, address, 0, value)
      .set(access_size, unsigned_32_atomic)
      .set(reduction, bitwise_or);
}

unsigned data_words(Instruction instruction) {
  const unsigned size = instruction.get(access_size);
  if (instruction.get(field::operation) == wide_imad_operation || size == unsigned_64_atomic)
    return 2;
  return size < eight_bytes ? 1 : 2U << (size - eight_bytes);
}

Instruction bra(const Architecture& architecture, std::int64_t bytes) {
  Instruction branch = make(0x947).set(field::predicate_in, always.bits()).stall(branch_stall);
  set_branch_offset(branch, architecture, bytes);
  return branch;
}

Instruction call() {
  constexpr Field no_increment{86, 1};  // .NOINC
  return make(0x943)
      .set(no_increment, 1)
      .set(field::predicate_in, always.bits())
      .stall(branch_stall);
}

}  // namespace warpmeter::sass::assemble

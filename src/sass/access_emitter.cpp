#include "sass/access_emitter.h"

#include <algorithm>

namespace warpmeter::sass {

using namespace assemble;
using namespace assemble::operand;

AccessEmitter::AccessEmitter(const Probe& probe, const ProbePlan& plan,
                             const ScratchRegisters& scratch, std::uint64_t counters, Code& code)
    : Emitter(plan, scratch, counters, code),
      probe_(probe),
      access_(probe.access),
      low_(scratch.pairs.at(4)),
      high_(low_ + 1),
      same_unit_(scratch.pairs.at(5)),
      same_address_(same_unit_ + 1),
      participants_(scratch.pairs.at(6)),
      lanemask_eq_(participants_ + 1) {}

// If the probe has borrowed the base register, its value is on the stack.
Register AccessEmitter::base_register() {
  const Register base = access_.address.base;
  const auto pair = std::ranges::find(scratch_.pairs, base / 2 * 2);
  if (pair == scratch_.pairs.end()) return base;
  emit(ldl(same_unit_, stack_slot(pair - scratch_.pairs.begin())));
  return same_unit_ + base % 2;
}

void AccessEmitter::add_to_address(Register from, bool wide, unsigned scale) {
  emit(access_.has_wide_address() ? imad_wide(low_, from, scale) : imad(low_, from, scale, low_));
  if (wide) emit(imad(high_, from + 1, 1, high_));
}

void AccessEmitter::compute_address() {
  const Address& address = access_.address;
  const auto offset = static_cast<std::uint32_t>(address.offset);
  const bool is_base_and_offset =
      address.base != zero_register && address.scale == 1 && !address.uniform;
  if (is_base_and_offset && !access_.has_wide_address()) {
    emit(imad(low_, one_, offset, base_register()));
    return;
  }
  if (is_base_and_offset && address.wide_base) {
    emit(imad_wide(low_, one_, offset, base_register()));
    if (address.offset < 0) emit(imad(high_, one_, ~0U, high_));
    return;
  }
  emit(mov(low_, offset));
  if (access_.has_wide_address()) emit(mov(high_, address.offset < 0 ? ~0U : 0U));
  if (address.uniform) {
    emit(mov_uniform(same_unit_, *address.uniform));
    if (access_.has_wide_address()) emit(mov_uniform(same_unit_ + 1, *address.uniform + 1));
    add_to_address(same_unit_, access_.has_wide_address(), 1);
  }
  if (address.base != zero_register)
    add_to_address(base_register(), address.wide_base, address.scale);
}

bool AccessEmitter::has_all_active_lanes() const {
  return probe_.condition == always && access_.involves_all_enabled_lanes();
}

Register AccessEmitter::find_lane(Register temporary) {
  if (!scratch_.lane_id()) emit(popc(temporary, lanemask_lt_));
  return scratch_.lane_id().value_or(temporary);
}

void AccessEmitter::set_lanemask_eq() { emit(imad(lanemask_eq_, one_, 1, lanemask_lt_)); }

void AccessEmitter::find_rivals() {
  if (has_all_active_lanes()) return intersect(rivals_, participants_, lanemask_lt_);
  set_lanemask_eq();
  emit(lop3(rivals_, (a & b) | (~a & c), participants_, lanemask_lt_, lanemask_eq_));
}

void AccessEmitter::set_if_has_rivals(Predicate has_rivals) {
  emit(isetp(has_rivals, rivals_, Compare::not_equal, 0));
}

void AccessEmitter::set_pointer(Register pair, std::uint64_t address) {
  emit(mov(pair, low_half(address)));
  emit(mov(pair + 1, high_half(address)));
}

void AccessEmitter::intersect(Register to, Register first, Register second) {
  emit(lop3(to, a & b, first, second));
}

void AccessEmitter::match_bits(Register to, Register key, std::uint32_t bits) {
  and_mask(to, key, bits);
  emit(match(to, to));
}

// In the key, five bits of the address's upper half replace the offset within the sector. That
// distinguishes all the sectors in 128 GiB.
void AccessEmitter::match_sectors(Register to) {
  emit(lop3_immediate(to, (a & b) | (c & ~b), low_, ~(sector_bytes - 1), high_));
  emit(match(to, to));
}

void AccessEmitter::vote_on_bits(Register to, Register among, Register key, std::uint32_t bits) {
  if (bits == 0 && to != among) emit(imad(to, among, 1));
  for (std::size_t turn = 0; bits != 0; bits &= bits - 1, among = to) {
    const Predicate has_bit = predicate(turn++);
    emit(lop3_immediate(zero_register, a & b, key, bits & -bits, zero_register, has_bit));
    emit(vote(Vote::any, value_, always, has_bit));
    emit(lop3(value_, ~a, value_, zero_register)).only_if(!has_bit);
    intersect(to, among, value_);
  }
}

void AccessEmitter::match_by_rank(Register to, Register among, Register queue) {
  intersect(value_, queue, lanemask_lt_);
  emit(popc(value_, value_));
  emit(match(value_, value_));
  intersect(to, among, value_);
}

void AccessEmitter::find_leaders(Register set) {
  emit(lop3(zero_register, (a & b) | (~a & c), set, lanemask_lt_, lanemask_eq_, predicate_));
}

Instruction& AccessEmitter::add_to_counter(CounterIndex counter, Register value) {
  return emit_add(probe_.counter + counter, value);
}

void AccessEmitter::count_mask(CounterIndex counter, Register lanes) {
  emit(popc(value_, lanes));
  set_if_has_rivals(predicate_);
  add_to_counter(counter, value_);
}

void AccessEmitter::count(CounterIndex counter, Predicate condition) {
  count_lanes(probe_.counter + counter, condition);
}

void AccessEmitter::count_leaders(CounterIndex counter, Register set) {
  find_leaders(set);
  count(counter, !predicate_);
}

}  // namespace warpmeter::sass

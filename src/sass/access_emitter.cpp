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

void AccessEmitter::add_to_address(Register from, bool wide, unsigned scale) {
  emit_alu(imad_wide(low_, from, scale));
  if (wide) emit_alu(imad(high_, from + 1, 1, high_));
}

void AccessEmitter::compute_address() {
  const Address& address = access_.address;
  emit(mov(low_, static_cast<std::uint32_t>(address.offset)));
  emit_alu(mov(high_, address.offset < 0 ? ~0U : 0U));
  if (address.uniform) {
    if (access_.has_wide_address()) emit(mov_uniform(same_unit_ + 1, *address.uniform + 1));
    emit_alu(mov_uniform(same_unit_, *address.uniform));
    add_to_address(same_unit_, access_.has_wide_address(), 1);
  }
  Register base = address.base;
  if (base == zero_register) return;
  if (const auto pair = std::ranges::find(scratch_.pairs, base / 2 * 2);
      pair != scratch_.pairs.end()) {
    // The probe has borrowed the base register, so its value is on the stack.
    emit_and_wait(ldl(same_unit_, stack_slot(pair - scratch_.pairs.begin())));
    base = same_unit_ + base % 2;
  }
  add_to_address(base, address.wide_base, address.scale);
}

void AccessEmitter::set_lanemask_eq() { emit_alu(imad(lanemask_eq_, one_, 1, lanemask_lt_)); }

void AccessEmitter::set_pointer(Register pair, std::uint64_t address) {
  emit(mov(pair, low_half(address)));
  emit_alu(mov(pair + 1, high_half(address)));
}

void AccessEmitter::intersect(Register to, Register first, Register second) {
  emit_alu(lop3(to, a & b, first, second));
}

void AccessEmitter::match_peers(Register to, Register among) {
  emit_and_wait(match(value_, value_));
  intersect(to, among, value_);
}

void AccessEmitter::match_peers(Register to, Register among, Register key, std::uint32_t bits) {
  and_mask(value_, key, bits);
  match_peers(to, among);
}

void AccessEmitter::match_by_rank(Register to, Register among, Register queue) {
  intersect(value_, queue, lanemask_lt_);
  emit_and_wait(popc(value_, value_));
  match_peers(to, among);
}

// In the key, five bits of the address's upper half replace the offset within the sector. That
// distinguishes all the sectors in 128 GiB.
void AccessEmitter::match_sectors() {
  emit_alu(lop3_immediate(value_, (a & b) | (c & ~b), low_, ~(sector_bytes - 1), high_));
  match_peers(same_unit_, participants_);
}

void AccessEmitter::find_leaders(Register set) {
  set_predicate(
      lop3(zero_register, (a & b) | (~a & c), set, lanemask_lt_, lanemask_eq_, predicate_));
}

void AccessEmitter::add_to_counter(CounterIndex counter, Register value) {
  emit_add(probe_.counter + counter, value);
  pending_waits_ |= probe_scoreboard_;
}

void AccessEmitter::count(CounterIndex counter, Predicate condition) {
  count_lanes(probe_.counter + counter, condition);
  pending_waits_ |= probe_scoreboard_;
}

void AccessEmitter::count_leaders(CounterIndex counter, Register set) {
  find_leaders(set);
  count(counter, !predicate_);
}

}  // namespace warpmeter::sass

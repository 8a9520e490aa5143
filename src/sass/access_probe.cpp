// Each lane works with masks of its peers: the lanes that take part and share some trait with it,
// such as a sector or a bank. The lowest lane of each such set is its leader, so counting leaders
// counts the sets. The rules are those that an H100's counters follow.

#include "sass/access_probe.h"

#include <algorithm>

#include "sass/emitter.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

class AccessProbe : Emitter {
 public:
  AccessProbe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
              std::uint64_t counters, std::vector<Instruction>& code)
      : Emitter(plan, scratch, counters, code),
        probe_(probe),
        access_(probe.access),
        low_(scratch.pairs.at(4)),
        high_(low_ + 1),
        near_(scratch.pairs.at(5)),
        same_(near_ + 1),
        members_(scratch.pairs.at(6)),
        own_lane_(members_ + 1) {}

  void write() && {
    step(vote(Vote::any, members_, always, probe_.condition));
    if (access_.condition != always) keep_members(access_.condition);
    if (access_.matrix_rows % warp_size != 0)
      mask(members_, members_, (1U << access_.matrix_rows) - 1);
    step(imad(own_lane_, one_, 1, lower_lanes_));
    find_address();
    if (access_.generic) {
      late(qspc(flag_, access_.space, low_));
      keep_members(flag_);
    }
    if (access_.space == Space::global) count_global();
    if (access_.space == Space::local) count_local();
    if (access_.space == Space::shared) count_shared();
    if (probe_.marks_writes) mark_written_bytes();
  }

 private:
  // Each of these is complete before the next instruction.
  Instruction& step(Instruction instruction) { return emit(instruction).stall(register_latency); }
  void set_flag(Instruction instruction) { emit(instruction).stall(predicate_latency); }
  void late(Instruction instruction) {
    emit_late(instruction);
    next_wait_ |= own_scoreboard_;
  }
  void add(CounterIndex counter, Register value) {
    emit_add(probe_.counter + counter, value);
    next_wait_ |= own_scoreboard_;
  }

  void both(Register to, Register first, Register second) { step(lop3(to, a & b, first, second)); }
  Instruction& mask(Register to, Register from, std::uint32_t bits) {
    return step(lop3_number(to, a & b, from, bits));
  }

  void keep_members(Predicate condition) {
    step(vote(Vote::any, value_, always, condition));
    both(members_, members_, value_);
  }

  // to = those of `among` that have this lane's `value_`. MATCH takes two cycles of the whole SM
  // for each value that it finds, so a key with many values is best matched in parts.
  void peers(Register to, Register among) {
    late(match(value_, value_));
    both(to, among, value_);
  }
  void peers(Register to, Register among, Register key, std::uint32_t bits) {
    mask(value_, key, bits);
    peers(to, among);
  }
  // The same, by the place that each lane has in its `queue`.
  void peers_in_turn(Register to, Register among, Register queue) {
    both(value_, queue, lower_lanes_);
    late(popc(value_, value_));
    peers(to, among);
  }

  // Clears the flag of a lane that is in its own set, with no lower one.
  void find_leaders(Register set) {
    set_flag(lop3(zero_register, (a & b) | (~a & c), set, lower_lanes_, own_lane_, flag_));
  }
  void count(CounterIndex counter, Predicate condition) {
    count_lanes(probe_.counter + counter, condition);
    next_wait_ |= own_scoreboard_;
  }
  void count_sets(CounterIndex counter, Register set) {
    find_leaders(set);
    count(counter, !flag_);
  }

  void add_to_address(Register from, bool wide, unsigned scale) {
    step(imad_wide(low_, from, scale));
    if (wide) step(imad(high_, from + 1, 1, high_));
  }

  void find_address() {
    const Address& address = access_.address;
    emit(mov(low_, static_cast<std::uint32_t>(address.offset)));
    step(mov(high_, address.offset < 0 ? ~0U : 0U));
    if (address.uniform) {
      if (access_.has_wide_address()) emit(mov_uniform(near_ + 1, *address.uniform + 1));
      step(mov_uniform(near_, *address.uniform));
      add_to_address(near_, access_.has_wide_address(), 1);
    }
    Register base = address.base;
    if (base == zero_register) return;
    if (const auto pair = std::ranges::find(scratch_.pairs, base / 2 * 2);
        pair != scratch_.pairs.end()) {
      late(ldl(near_, stack_slot(pair - scratch_.pairs.begin())));  // we have borrowed it
      base = near_ + base % 2;
    }
    add_to_address(base, address.wide_base, address.scale);
  }

  // A sector moves once for the whole warp, but atomics on one address each move it again.
  void count_global() {
    // Five bits of the upper half take the place of those within the sector, which tells apart all
    // the sectors in 128 GiB.
    step(lop3_number(value_, (a & b) | (c & ~b), low_, ~(sector_bytes - 1), high_));
    peers(near_, members_);
    peers(same_, near_, low_, sector_bytes - access_.bytes);
    count_sets(access_counter::addresses, same_);
    add(access_counter::requests, one_);
    step(mov(low_, sector_bytes - 1));
    step(imad(value_, value_, access_.bytes, low_));
    step(shf_right(value_, value_, 5));
    add(access_counter::fewest, value_);
    if (access_.serial) peers_in_turn(near_, near_, same_);
    count_sets(access_counter::units, near_);
  }

  // Every lane looks its page up, which is safe with any address. Those that take part then set
  // their marks, or count themselves as strays. This uses up `members_` and `own_lane_`.
  void mark_written_bytes() {
    using namespace write_map;
    const Architecture& architecture = *plan_.program.architecture;
    find_address();
    const Register page = value_;
    step(shf_right(page, low_, page_bits));
    step(imad(page, high_, 1U << (32 - page_bits), page));
    const Register takes_part = high_;
    both(takes_part, members_, own_lane_);

    const Register place = near_;  // a pair
    const Register entry = members_;
    const std::uint64_t table = counters_ + plan_.layout.bytes();
    emit(mov(place, low_half(table)));
    emit(mov(place + 1, high_half(table)));
    mask(entry, page, slots - 1);
    step(imad_wide(place, entry, sizeof(Entry)));
    late(ldg(architecture, entry, place));
    const Register difference = entry;
    step(lop3(difference, a ^ b, entry, page));
    const auto leave_out = [&](Compare with_zero) {
      set_flag(isetp(flag_, difference, with_zero, 0));
      set_flag(isetp(flag_, takes_part, Compare::equal, 0, Combine::either, flag_));
    };
    leave_out(Compare::equal);
    add(access_counter::strays, one_);
    leave_out(Compare::unequal);

    step(shf_right(place, low_, 3));
    emit(mov(place + 1, 0));
    mask(place, place, page_marks_bytes - sizeof(Word));
    step(imad_wide(place, entry + 1, marks_alignment));
    emit(mov(value_, ~Word{0} << (bytes_per_word - access_.bytes)));
    mask(low_, low_, bytes_per_word - 1);
    step(shf_right_by(value_, value_, low_));
    emit_reduction(red_or(architecture, place, value_));
  }

  // Threads' stacks are interleaved: a sector holds the same word of eight lanes.
  void count_local() {
    late(popc(high_, lower_lanes_));
    peers(near_, members_, high_, ~(sector_bytes / bank_bytes - 1));
    count_sets(access_counter::fewest, near_);
    add(access_counter::requests, one_);
    peers(near_, near_, low_, ~(bank_bytes - 1));
    count_sets(access_counter::units, near_);
    set_flag(lop3_and(zero_register, flag_, members_, own_lane_, never));
    count(access_counter::addresses, flag_);
  }

  // A group of lanes takes a wavefront for each word that its busiest bank must give.
  void count_shared() {
    peers(near_, members_, low_, 0x1C);
    peers(near_, near_, low_, 0x60);
    peers(same_, near_, low_, ~(wavefront_bytes - 1));
    const bool narrow = access_.bytes < bank_bytes;
    if (narrow) peers(high_, same_, low_, bank_bytes - 1);
    count_sets(access_counter::addresses, narrow ? high_ : same_);
    add(access_counter::requests, one_);

    Register group = members_;
    if (access_.bytes > bank_bytes) {
      find_group(group = low_);
      both(near_, near_, group);
      both(same_, same_, group);
      count_sets(access_counter::fewest, group);
    }
    if (!access_.serial) {
      find_leaders(same_);
      step(vote(Vote::any, same_, always, !flag_));
      both(near_, near_, same_);
      both(group, group, same_);
    }
    peers_in_turn(near_, group, near_);
    count_sets(access_counter::units, near_);
  }

  // Wide accesses go in halves or quarters of the warp, which LDS may join in twos.
  void find_group(Register group) {
    const Register lane = high_;
    const unsigned size = wavefront_bytes / access_.bytes;
    late(popc(lane, lower_lanes_));
    if (access_.action != Action::load || access_.matrix_rows > 0 || access_.generic) {
      return peers(group, members_, lane, ~(size - 1));
    }
    find_unpaired(lane);
    mask(value_, lane, ~(2 * size - 1));
    mask(value_, lane, ~(size - 1)).only_if(flag_);
    peers(group, members_);
  }

  // Sets the flag unless every lane has the address of its neighbour, or every lane that of the
  // lane two away. A lane that takes no part agrees with any.
  void find_unpaired(Register lane) {
    const auto find_disagreeing = [&](Register to, unsigned distance) {
      step(lop3(low_, a & ~b, members_, same_));
      step(lop3_number(to, a ^ b, lane, distance));
      step(shf_right_by(to, low_, to));
      set_flag(lop3_number(zero_register, a & b, to, 1, zero_register, flag_));
      step(vote(Vote::any, to, always, flag_));
    };
    find_disagreeing(value_, 1);
    find_disagreeing(own_lane_, 2);
    set_flag(lop3_and(zero_register, flag_, own_lane_, members_, never));
    step(mov(value_, 0)).only_if(!flag_);
    emit(imad(own_lane_, one_, 1, lower_lanes_));
    set_flag(lop3_and(zero_register, flag_, value_, members_, never));
  }

  const Probe& probe_;
  const Access& access_;
  const Register low_;  // the address, and once that has been used, room for other things
  const Register high_;
  const Register near_;  // the peers in one sector or bank
  const Register same_;  // the peers at one address, or in one word of shared memory
  const Register members_;
  const Register own_lane_;  // as a mask
};

}  // namespace

void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, std::vector<Instruction>& code) {
  AccessProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

// The lanes are served in groups: the whole warp, or halves or quarters of it for accesses of 8 and
// 16 bytes. A group takes as many wavefronts as its busiest bank has distinct words to serve.

#include "sass/shared_probe.h"

#include "sass/access_emitter.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

class SharedProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  void write() && {
    count_request();
    for (const Probe& follower : probe_.followers) {
      if (follower.counts_units())
        SharedProbe(follower, plan_, scratch_, counters_, code_).count_as_follower();
    }
  }

 private:
  // A follower has the same participants, which are already known.
  void count_as_follower() && {
    compute_address();
    count_request();
  }

  // LDS can merge two groups if the lanes' addresses come in pairs.
  [[nodiscard]] bool may_merge_groups() const {
    return is_wide() && access_.action == Action::load && access_.matrix_rows == 0 &&
           !access_.generic;
  }
  [[nodiscard]] bool is_wide() const { return access_.bytes > bank_bytes; }
  [[nodiscard]] unsigned group_size(bool merged) const {
    return std::min(wavefront_bytes / access_.bytes * (merged ? 2 : 1), warp_size);
  }
  [[nodiscard]] bool is_before_volta() const {
    return plan_.program.architecture->is_before_volta();
  }

  // Whether a request to one address takes one wavefront for each group that has a participant. The
  // wavefronts of a CAS that fails on conflicts are always taken to be those.
  [[nodiscard]] bool knows_broadcasts() const {
    return (!access_.serialized || access_.fails_on_conflict) && !(is_wide() && is_before_volta());
  }

  // Most requests are contiguous or broadcasts, which need no counting of keys. Each lane computes
  // what lane 0's address would be if the request were contiguous.
  void count_request() {
    const Register start = same_unit_;
    const Register contiguous =
        lanemask_eq_;  // these two masks are 0 unless all active lanes agree
    const Register broadcast = same_address_;
    emit(imad(start, find_lane(start), 0 - access_.bytes, low_));
    if (knows_broadcasts()) emit(match_all(broadcast, low_));
    // Words in consecutive banks are served alike, whichever rows they are in.
    if (access_.bytes == bank_bytes) and_mask(start, start, wavefront_bytes - 1);
    emit(match_all(contiguous, start));

    const Register other_lanes = contiguous;
    const bool has_one_group = group_size(may_merge_groups()) == warp_size;
    emit(lop3(other_lanes, ~(a & b), contiguous, participants_, zero_register, predicate_));
    if (knows_broadcasts() && has_one_group)
      emit(isetp(predicate_, broadcast, Compare::equal, 0, Combine::logical_and, predicate_));
    std::vector<std::size_t> when_counted;
    slow_path_if(predicate_, [&] {
      find_rivals();
      if (knows_broadcasts() && !has_one_group) {
        emit(isetp(predicate_, broadcast, Compare::not_equal, 0));
        only_if(predicate_, [&] {
          count_broadcast_to_groups();
          when_counted.push_back(start_jump(always));
        });
      }
      count_irregular();
      when_counted.push_back(start_jump(always));
    });
    emit(lop3(zero_register, a | b, other_lanes, lanemask_lt_, zero_register, predicate_));
    add_to_counter(access_counter::contiguous, one_);
    if (knows_broadcasts() && has_one_group) {
      const Predicate is_other = predicate(1);
      emit(isetp(is_other, broadcast, Compare::equal, 0));
      emit(lop3_and(zero_register, is_other, broadcast, lanemask_lt_, is_other));
      add_to_counter(access_counter::broadcasts, one_).only_if(!is_other);
    }
    for (const std::size_t jump : when_counted) land_jump(jump);
  }

  // The first participant of each later group adds its wavefront.
  void count_broadcast_to_groups() {
    const Predicate follows = predicate(1);
    set_if_has_rivals(predicate_);
    add_to_counter(access_counter::broadcasts, one_);
    and_mask(group_start_, find_lane(group_start_), ~(group_size(may_merge_groups()) - 1));
    emit(isetp(follows, within_group(low_, rivals_), Compare::not_equal, 0, Combine::logical_or,
               !predicate_));
    add_to_counter(access_counter::extra_wavefronts, one_).only_if(!follows);
  }

  // `same_unit_` and `same_address_` get the rivals in the same bank, and at the same word.
  void count_irregular() {
    // The bank is bits 2 to 6 of the address. The votes on three of them hide the MATCHes' latency.
    match_bits(same_address_, low_, ~(wavefront_bytes - 1));
    match_bits(high_, low_, wavefront_bytes - sector_bytes);
    vote_on_bits(same_unit_, rivals_, low_, sector_bytes - std::max(access_.bytes, bank_bytes));
    intersect(same_unit_, same_unit_, high_);
    emit(lop3(same_address_, a & b, same_address_, same_unit_, zero_register, predicate_));
    const Register word_leaders = low_;
    if (access_.bytes == bank_bytes) {
      emit(vote(Vote::any, word_leaders, always, !predicate_));
      count_mask(access_counter::addresses, word_leaders);
    } else if (is_wide()) {
      emit(vote(Vote::any, value_, always, !predicate_));
      count_mask(access_counter::addresses, value_);
    } else {
      vote_on_bits(high_, same_address_, low_, bank_bytes - access_.bytes);
      count_mask(access_counter::addresses, find_lanes_without(value_, high_));
    }
    add_to_counter(access_counter::requests, one_);

    if (is_wide()) {
      find_groups();
      count_mask(access_counter::fewest, find_lanes_without(value_, within_group(value_, rivals_)));
      if (is_before_volta()) count_idle_groups();
    }
    if (access_.fails_on_conflict) return;
    if (access_.serialized) return count_wavefronts(rivals_, zero_register);
    within_group(same_address_, same_address_);
    if (access_.bytes != bank_bytes) find_lanes_without(word_leaders, same_address_);
    count_wavefronts(word_leaders, same_address_);
  }

  // Each of the `served` lanes has a rank in its bank, and those of one rank share a wavefront. The
  // others have a nonzero `unserved`, or are their own rivals.
  void count_wavefronts(Register served, Register unserved) {
    const Register rank = same_unit_;
    intersect(rank, same_unit_, served);
    emit(popc(rank, within_group(rank, rank)));
    emit(match(rank, rank));
    emit(lop3(rank, a & b & c, rank, served, rivals_));
    emit(lop3(zero_register, a | b, within_group(rank, rank), unserved, zero_register,
              predicate(1)));
    emit(vote(Vote::any, rank, always, !predicate(1)));
    count_mask(access_counter::units, rank);
  }

  // Both return the register that holds the result.
  Register find_lanes_without(Register lanes, Register peers) {
    emit(isetp(predicate(1), peers, Compare::equal, 0));
    emit(vote(Vote::any, lanes, always, predicate(1)));
    return lanes;
  }
  // Shifts the lanes of the earlier groups out of a mask of rivals.
  Register within_group(Register to, Register rivals) {
    if (!is_wide()) return rivals;
    emit(shf_right_by(to, rivals, group_start_));
    return to;
  }

  // Before Volta, this also puts the number of groups in `low_`.
  void find_groups() {
    const Register lane = find_lane(group_start_);
    if (may_merge_groups()) find_unpaired(lane);
    and_mask(group_start_, lane, ~(group_size(false) - 1));
    if (is_before_volta()) emit(mov(low_, warp_size / group_size(false)));
    if (!may_merge_groups()) return;
    and_mask(group_start_, group_start_, ~(group_size(true) - 1)).only_if(!predicate_);
    if (is_before_volta()) emit(mov(low_, warp_size / group_size(true))).only_if(!predicate_);
  }

  // Clears the predicate if every lane has the same address as lane ^ 1, or if every lane has the
  // same address as lane ^ 2. Otherwise sets it. A lane that does not participate matches any
  // address. This may change the low bits of `group_start_`.
  void find_unpaired(Register lane) {
    const Register elsewhere = low_;
    const auto find_disagreeing = [&](Register to, Register partner, unsigned distance) {
      emit(lop3_immediate(partner, a ^ b, lane, distance));
      emit(shf_right_by(to, elsewhere, partner));
      emit(lop3_immediate(zero_register, a & b, to, 1, zero_register, predicate(distance)));
      emit(vote(Vote::any, to, always, predicate(distance)));
    };
    emit(lop3(elsewhere, a & ~b, rivals_, same_address_));
    find_disagreeing(value_, value_, 1);
    find_disagreeing(elsewhere, group_start_, 2);
    emit(lop3_and(zero_register, predicate_, elsewhere, participants_, never));
    emit(mov(value_, 0)).only_if(!predicate_);
    emit(lop3_and(zero_register, predicate_, value_, participants_, never));
  }

  // Before Volta, a group with no participant takes a wavefront too, as nvprof's figures for a GTX
  // 1080 Ti show. `value_` holds the number of the busy groups.
  void count_idle_groups() {
    emit(imad(value_, value_, ~0U, low_));
    add_to_counter(access_counter::fewest, value_);
    add_to_counter(access_counter::units, value_);
  }

  const Register group_start_ = high_;  // the first lane of this lane's group
};

}  // namespace

void count_shared_request(const Probe& probe, const ProbePlan& plan,
                          const ScratchRegisters& scratch, std::uint64_t counters, Code& code) {
  SharedProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

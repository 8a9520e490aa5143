// The probe counts sectors and wavefronts within the warp, by the same rules as an H100's hardware
// counters.

#include "sass/access_probe.h"

#include <bit>

#include "sass/access_emitter.h"
#include "sass/control_codes.h"
#include "sass/trace_probe.h"
#include "sass/write_probe.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

class AccessProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  void write() && {
    emit(vote(Vote::any, participants_, always, probe_.condition));
    if (access_.condition != always) filter_participants(access_.condition);
    if (access_.matrix_rows % warp_size != 0)
      and_mask(participants_, participants_, (1U << access_.matrix_rows) - 1);
    compute_address();
    if (access_.generic) {
      emit(qspc(predicate_, access_.space, low_));
      filter_participants(predicate_);
    }
    const bool has_all_active_lanes = !access_.generic && probe_.condition == always &&
                                      access_.condition == always &&
                                      access_.matrix_rows % warp_size == 0;
    if (has_all_active_lanes) return measure();
    emit(isetp(predicate_, participants_, Compare::not_equal, 0));
    only_if(predicate_, [&] { measure(); });
  }

 private:
  // At least one lane participates.
  void measure() {
    if (probe_.kind == Probe::Kind::writes)
      return mark_written_bytes(probe_, plan_, scratch_, counters_, code_);
    if (probe_.traces) {
      write_trace_probe(probe_, plan_, scratch_, counters_, code_, [&] { match_patterns(); });
    } else {
      match_patterns();
    }
    count_request();
    for (const Probe& follower : probe_.followers) {
      if (follower.counts_addresses()) emitter_of(follower).count_as_follower();
    }
  }

  [[nodiscard]] AccessProbe emitter_of(const Probe& follower) const {
    return {follower, plan_, scratch_, counters_, code_};
  }

  // Calls `count` for each follower whose sectors are counted, but not its addresses, with how much
  // further into a sector it starts.
  void for_each_shifted(auto&& count) {
    for (const Probe& follower : probe_.followers) {
      if (!follower.counts_units() || follower.counts_addresses()) continue;
      const auto shift =
          static_cast<unsigned>(follower.access.address.offset - access_.address.offset);
      count(emitter_of(follower), shift % sector_bytes);
    }
  }

  // A follower has the same participants, which are already known.
  void count_as_follower() && {
    compute_address();
    match_patterns();
    count_request();
  }

  // Drops the lanes whose `condition` is false from the participants.
  void filter_participants(Predicate condition) {
    emit(vote(Vote::any, value_, always, condition));
    intersect(participants_, participants_, value_);
  }

  // Whether a request to one address takes one sector or wavefront. In shared memory, a wide one's
  // depend on which lanes take part. The units of a CAS that fails on conflicts are not used.
  [[nodiscard]] bool knows_broadcasts() const {
    if (access_.space == Space::global) return !access_.serialized;
    return access_.space == Space::shared && access_.bytes <= bank_bytes &&
           (!access_.serialized || access_.fails_on_conflict);
  }

  // Most requests are contiguous or broadcasts, which need no counting of keys. Each lane computes
  // what lane 0's address would be if the request were contiguous. The upper half is hashed in,
  // above the offset within a sector. In local memory, equal addresses are contiguous.
  void match_patterns() {
    const Register lane = start_;
    const Register address = access_.space == Space::global ? broadcast_ : low_;
    if (access_.space == Space::local) {
      emit(match_all(contiguous_, address));
      return;
    }
    emit(popc(lane, lanemask_lt_));
    if (access_.space == Space::global)
      emit(imad(address, high_, address_trace::hash_factor * sector_bytes, low_));
    emit(imad(start_, lane, 0 - access_.bytes, address));
    if (knows_broadcasts()) emit(match_all(broadcast_, address));
    // Words in consecutive banks are served alike, whichever rows they are in.
    if (access_.space == Space::shared && access_.bytes == bank_bytes)
      and_mask(start_, start_, wavefront_bytes - 1);
    emit(match_all(contiguous_, start_));
  }

  void count_request() {
    const Register other_lanes = contiguous_;
    emit(lop3(other_lanes, ~(a & b), contiguous_, participants_, zero_register, predicate_));
    if (knows_broadcasts())
      emit(isetp(predicate_, broadcast_, Compare::equal, 0, Combine::logical_and, predicate_));
    std::size_t when_counted = 0;
    slow_path_if(predicate_, [&] {
      if (access_.space == Space::global) count_global();
      if (access_.space == Space::local) count_local();
      if (access_.space == Space::shared) count_shared();
      when_counted = start_jump(always);
    });
    if (knows_broadcasts()) {
      emit(isetp(predicate_, broadcast_, Compare::equal, 0));
      emit(lop3_and(zero_register, predicate_, broadcast_, lanemask_lt_, predicate_));
      add_to_counter(access_counter::broadcasts, one_);
    }
    emit(lop3(zero_register, a | b, other_lanes, lanemask_lt_, zero_register, predicate_));
    add_to_counter(access_counter::contiguous, one_);
    if (access_.space == Space::global) count_misalignment();
    land_jump(when_counted);
  }

  // The predicate is false only in lane 0 of a contiguous request.
  void count_misalignment() {
    const Register offset_mask = broadcast_;
    emit(mov(offset_mask, 0));
    emit(mov(offset_mask, sector_bytes - 1)).only_if(!predicate_);
    const auto count_at = [&](AccessProbe access, unsigned shift) {
      if (shift != 0) emit(imad(value_, one_, shift, start_));
      emit(lop3_and(zero_register, predicate_, shift != 0 ? value_ : start_, offset_mask, never));
      access.add_to_counter(access_counter::units, one_).only_if(predicate_);
    };
    count_at(*this, 0);
    for_each_shifted(count_at);
  }

  // A sector is transferred once for the whole warp, except that each further atomic on the same
  // address transfers it again.
  void count_global() {
    match_sectors(same_unit_);
    set_lanemask_eq();
    emit(lop3(rivals_, (a & b) | (~a & c), participants_, lanemask_lt_, lanemask_eq_));
    vote_on_bits(same_address_, rivals_, low_, sector_bytes - access_.bytes);
    const Register offset_in_sector = participants_;
    if (!access_.serialized) and_mask(offset_in_sector, low_, sector_bytes - 1);
    emit(lop3_and(same_address_, predicate_, same_address_, same_unit_, never));
    const Register addresses = low_;
    emit(vote(Vote::any, addresses, always, !predicate_));
    emit(mov(addresses + 1, 0));
    if (access_.serialized) match_by_rank(same_unit_, same_unit_, same_address_);
    emit(lop3_and(zero_register, predicate_, same_unit_, rivals_, never));
    emit(popc(addresses, addresses));
    count_found_leaders(value_);

    const Register fewest = same_unit_;
    emit(mov(fewest, sector_bytes - 1));
    emit(mov(fewest + 1, 0));
    emit(imad(fewest, addresses, access_.bytes, fewest));
    add_to_counter(access_counter::requests, one_);
    emit(shf_right(fewest, fewest, std::countr_zero(sector_bytes)));
    add_to_counter(access_counter::addresses, addresses);
    add_to_counter(access_counter::units, value_);
    add_to_counter(access_counter::fewest, fewest);
    for_each_shifted([&](AccessProbe follower, unsigned shift) {
      std::move(follower).count_shifted_sectors(offset_in_sector, shift);
    });
  }

  // The leaders are the lanes whose predicate is false. Afterwards, only the first participant is.
  void count_found_leaders(Register to) {
    emit(vote(Vote::any, to, always, !predicate_));
    emit(isetp(predicate_, rivals_, Compare::not_equal, 0));
    emit(popc(to, to));
  }

  // If the shift takes all lanes into their next sectors, or none, the count is still the leader's,
  // which is in `value_`.
  void count_shifted_sectors(Register offset_in_sector, unsigned shift) && {
    emit(isetp(predicate_, offset_in_sector, Compare::less, sector_bytes - shift));
    emit(vote(Vote::equal, zero_register, predicate_, predicate_));
    const std::size_t if_alike = start_jump(predicate_);
    compute_address();
    match_sectors(same_unit_);
    emit(mov(same_unit_ + 1, 0));
    emit(lop3_and(zero_register, predicate_, same_unit_, rivals_, never));
    count_found_leaders(same_unit_);
    add_to_counter(access_counter::units, same_unit_);
    const std::size_t when_counted = start_jump(always);
    land_jump(if_alike);
    emit(isetp(predicate_, rivals_, Compare::not_equal, 0));
    add_to_counter(access_counter::units, value_);
    land_jump(when_counted);
  }

  // Local memory is interleaved by lane: a sector holds the same 4-byte word of eight lanes.
  void count_local() {
    emit(popc(same_unit_, lanemask_lt_));
    set_lanemask_eq();
    match_bits(same_unit_, same_unit_, ~(sector_bytes / bank_bytes - 1));
    match_bits(same_address_, low_, ~(bank_bytes - 1));
    intersect(same_unit_, same_unit_, participants_);
    count_leaders(access_counter::fewest, same_unit_);
    add_to_counter(access_counter::requests, one_);
    intersect(same_unit_, same_unit_, same_address_);
    count_leaders(access_counter::units, same_unit_);
    emit(lop3_and(zero_register, predicate_, participants_, lanemask_eq_, never));
    count(access_counter::addresses, predicate_);
  }

  // A group of lanes takes as many wavefronts as its busiest bank has distinct words to serve.
  void count_shared() {
    // The bank is bits 2 to 6 of the address. The votes on three of them hide the MATCHes' latency.
    match_bits(same_address_, low_, ~(wavefront_bytes - 1));
    match_bits(high_, low_, wavefront_bytes - sector_bytes);
    set_lanemask_eq();
    vote_on_bits(same_unit_, participants_, low_,
                 sector_bytes - std::max(access_.bytes, bank_bytes));
    intersect(same_unit_, same_unit_, high_);
    intersect(same_address_, same_address_, same_unit_);
    const bool narrow = access_.bytes < bank_bytes;
    if (narrow) vote_on_bits(high_, same_address_, low_, bank_bytes - access_.bytes);
    count_leaders(access_counter::addresses, narrow ? high_ : same_address_);
    add_to_counter(access_counter::requests, one_);

    Register group = participants_;
    if (access_.bytes > bank_bytes) {
      find_group(group = low_);
      intersect(same_unit_, same_unit_, group);
      intersect(same_address_, same_address_, group);
      count_leaders(access_counter::fewest, group);
      if (plan_.program.architecture->is_before_volta()) count_idle_groups();
    }
    if (!access_.serialized) {
      find_leaders(same_address_);
      emit(vote(Vote::any, same_address_, always, !predicate_));
      intersect(same_unit_, same_unit_, same_address_);
      intersect(low_, group, same_address_);
      group = low_;
    }
    match_by_rank(same_unit_, group, same_unit_);
    count_leaders(access_counter::units, same_unit_);
  }

  // Before Volta, a group with no participant takes a wavefront too, as nvprof's figures for a GTX
  // 1080 Ti show. `high_` holds the number of groups, and `value_` that of the busy ones.
  void count_idle_groups() {
    emit(imad(value_, value_, ~0U, high_));
    add_to_counter(access_counter::fewest, value_);
    add_to_counter(access_counter::units, value_);
  }

  // Accesses of 8 and 16 bytes are served per half-warp and per quarter-warp. LDS can merge two
  // such groups if the lanes' addresses come in pairs.
  void find_group(Register group) {
    const Register lane = high_;
    const unsigned size = wavefront_bytes / access_.bytes;
    emit(popc(lane, lanemask_lt_));
    const bool may_merge =
        access_.action == Action::load && access_.matrix_rows == 0 && !access_.generic;
    if (may_merge) {
      find_unpaired(lane);
      and_mask(value_, lane, ~(2 * size - 1));
      and_mask(value_, lane, ~(size - 1)).only_if(predicate_);
    } else {
      and_mask(value_, lane, ~(size - 1));
    }
    if (plan_.program.architecture->is_before_volta()) {
      emit(mov(high_, warp_size / size));
      if (may_merge) emit(mov(high_, warp_size / size / 2)).only_if(!predicate_);
    }
    emit(match(group, value_));
    intersect(group, group, participants_);
  }

  // Clears the predicate if every lane has the same address as lane ^ 1, or if every lane has the
  // same address as lane ^ 2. Otherwise sets it. A lane that does not participate matches any
  // address.
  void find_unpaired(Register lane) {
    const auto find_disagreeing = [&](Register to, unsigned distance) {
      emit(lop3(low_, a & ~b, participants_, same_address_));
      emit(lop3_immediate(to, a ^ b, lane, distance));
      emit(shf_right_by(to, low_, to));
      emit(lop3_immediate(zero_register, a & b, to, 1, zero_register, predicate_));
      emit(vote(Vote::any, to, always, predicate_));
    };
    find_disagreeing(value_, 1);
    find_disagreeing(lanemask_eq_, 2);
    emit(lop3_and(zero_register, predicate_, lanemask_eq_, participants_, never));
    emit(mov(value_, 0)).only_if(!predicate_);
    set_lanemask_eq();
    emit(lop3_and(zero_register, predicate_, value_, participants_, never));
  }

  // These three are the results of `match_patterns`. A mask is 0 unless all active lanes agree.
  const Register start_ = same_unit_;
  const Register contiguous_ = lanemask_eq_;
  const Register broadcast_ = same_address_;
  // The participants below this lane, or its own bit if it is none. It leads any set of lanes that
  // it is in and that has none of these.
  const Register rivals_ = lanemask_eq_;
};

}  // namespace

void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  const std::size_t begin = code.instructions.size();
  AccessProbe(probe, plan, scratch, counters, code).write();
  set_control_codes(code, begin, scratch);
}

}  // namespace warpmeter::sass

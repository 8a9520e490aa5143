// The probe counts sectors and wavefronts within the warp, by the same rules as an H100's hardware
// counters.

#include "sass/access_probe.h"

#include "sass/access_emitter.h"
#include "sass/global_probe.h"
#include "sass/shared_probe.h"
#include "sass/trace_probe.h"
#include "sass/write_probe.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

// Local memory is interleaved by lane: a sector holds the same 4-byte word of eight lanes. So equal
// addresses are contiguous.
class LocalProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  void write() && {
    const auto match_addresses = [&] { emit(match_all(contiguous_, low_)); };
    const bool has_followers = !probe_.followers.empty();
    if (probe_.traces && has_followers) trace_accesses(probe_, plan_, scratch_, counters_, code_);
    match_addresses();
    if (probe_.traces && !has_followers) {
      const AccessTracer tracer(probe_, plan_, scratch_, counters_, code_);
      tracer.find_hash();
      tracer.record_if_sampled(match_addresses);
    }
    count_request();
    for (const Probe& follower : probe_.followers) {
      if (follower.counts_units())
        LocalProbe(follower, plan_, scratch_, counters_, code_).count_as_follower();
    }
  }

 private:
  void count_as_follower() && {
    compute_address();
    emit(match_all(contiguous_, low_));
    count_request();
  }

  void count_request() {
    const Register other_lanes = contiguous_;
    emit(lop3(other_lanes, ~(a & b), contiguous_, participants_, zero_register, predicate_));
    std::size_t when_counted = 0;
    slow_path_if(predicate_, [&] {
      count_irregular();
      when_counted = start_jump(always);
    });
    emit(isetp(predicate_, lanemask_lt_, Compare::not_equal, 0));
    add_to_counter(access_counter::contiguous, one_);
    land_jump(when_counted);
  }

  void count_irregular() {
    match_bits(same_unit_, find_lane(same_unit_), ~(sector_bytes / bank_bytes - 1));
    match_bits(same_address_, low_, ~(bank_bytes - 1));
    find_rivals();
    emit(lop3_and(same_unit_, predicate(1), same_unit_, rivals_, never));
    emit(vote(Vote::any, low_, always, !predicate(1)));
    emit(lop3_and(zero_register, predicate(2), same_unit_, same_address_, never));
    emit(vote(Vote::any, high_, always, !predicate(2)));
    count_mask(access_counter::addresses, participants_);
    add_to_counter(access_counter::requests, one_);
    count_mask(access_counter::fewest, low_);
    count_mask(access_counter::units, high_);
  }

  const Register contiguous_ = lanemask_eq_;  // a mask, which is 0 unless all active lanes agree
};

class AccessProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  void write() && {
    const bool tests_only_guard = access_.involves_all_enabled_lanes() && !has_all_active_lanes();
    if (tests_only_guard && scratch_.predicates_borrowed) return measure_if_enabled();
    with_predicates_saved([&] {
      emit(
          vote(Vote::any, participants_, tests_only_guard ? predicate_ : always, probe_.condition));
      if (access_.condition != always) filter_participants(access_.condition);
      if (access_.matrix_rows % warp_size != 0)
        and_mask(participants_, participants_, (1U << access_.matrix_rows) - 1);
      compute_address();
      if (access_.generic) {
        emit(qspc(predicate_, access_.space, low_));
        filter_participants(predicate_);
      }
      if (probe_.lanes_counter || is_global_count()) find_rivals();
      if (has_all_active_lanes()) return measure();
      if (!tests_only_guard) emit(isetp(predicate_, participants_, Compare::not_equal, 0));
      only_if(predicate_, [&] { measure(); });
    });
  }

 private:
  // The guard itself takes the result of the test. That leaves it as it was if no lane
  // participates, so such a warp has nothing to save or restore. In any other, the rivals tell what
  // it was.
  void measure_if_enabled() {
    const Predicate guard = probe_.condition;
    const Predicate stored{guard.index};
    emit(vote(Vote::any, participants_, guard.negated ? always : stored, guard));
    if (guard.negated) emit(isetp(stored, participants_, Compare::equal, 0));
    only_if(guard, [&] {
      find_rivals();
      compute_address();
      const Compare if_stored_true = guard.negated ? Compare::less : Compare::at_least;
      emit(isetp_registers(stored, lanemask_lt_, if_stored_true, rivals_));
      with_predicates_saved([&] { measure(); });
    });
  }

  void with_predicates_saved(auto&& body) {
    if (!scratch_.predicates_borrowed) return body();
    const Register saved = scratch_.saved_predicates();
    std::uint32_t mask = 0;
    for (const Predicate borrowed : scratch_.predicates) mask |= 1U << borrowed.index;
    const bool is_one = scratch_.predicates.size() == 1;  // as always before Volta
    emit(is_one ? sel(saved, predicate_) : p2r(saved, mask));
    body();
    emit(is_one ? isetp(predicate_, saved, Compare::not_equal, 0) : r2p(saved, mask));
  }

  [[nodiscard]] bool is_global_count() const {
    return probe_.kind == Probe::Kind::access && access_.space == Space::global;
  }

  // At least one lane participates.
  void measure() {
    if (probe_.lanes_counter) {
      emit(popc(value_, participants_));
      set_if_has_rivals(predicate_);
      emit_add(*probe_.lanes_counter, value_);
    }
    if (probe_.kind == Probe::Kind::writes)
      return mark_written_bytes(probe_, plan_, scratch_, counters_, code_);
    if (access_.space == Space::global)
      return count_global_request(probe_, plan_, scratch_, counters_, code_);
    if (access_.space == Space::shared)
      return count_shared_request(probe_, plan_, scratch_, counters_, code_);
    LocalProbe(probe_, plan_, scratch_, counters_, code_).write();
  }

  // Drops the lanes whose `condition` is false from the participants.
  void filter_participants(Predicate condition) {
    emit(vote(Vote::any, value_, always, condition));
    intersect(participants_, participants_, value_);
  }
};

}  // namespace

void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  AccessProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

// In most requests, the addresses never fall from one participant to the next. Each lane then needs
// only its predecessor's address to tell whether its own address and sector are new. Any other
// request takes a slow path, which compares all of the lanes. Where a basic block has many probes,
// they count addresses only if two lanes may have the same one.

#include "sass/global_probe.h"

#include <bit>

#include "sass/access_emitter.h"
#include "sass/trace_probe.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

// A follower whose sectors are counted, but not its addresses.
struct ShiftedAccess {
  const Probe* probe = nullptr;
  unsigned shift = 0;  // how much further into a sector it starts
};

class GlobalProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  // An access with no followers is traced from the slow path, so that one branch serves for both.
  void write() && {
    const bool traces_first = probe_.traces && !probe_.followers.empty();
    if (traces_first) {
      trace_accesses(probe_, plan_, scratch_, counters_, code_);
      find_rivals();
    }
    fetch_previous_key();
    if (probe_.traces && !traces_first) trace_.emplace(probe_, plan_, scratch_, counters_, code_);
    if (trace_) trace_->find_hash();
    count_request();
    for (const Probe& follower : probe_.followers) {
      if (follower.counts_addresses()) emitter_of(follower).count_as_follower();
    }
  }

 private:
  [[nodiscard]] GlobalProbe emitter_of(const Probe& follower) const {
    return {follower, plan_, scratch_, counters_, code_};
  }

  [[nodiscard]] std::vector<ShiftedAccess> shifted_accesses() const {
    std::vector<ShiftedAccess> shifted;
    for (const Probe& follower : probe_.followers) {
      const auto shift =
          static_cast<unsigned>(follower.access.address.offset - access_.address.offset);
      if (follower.counts_units() && !follower.counts_addresses())
        shifted.push_back({&follower, shift % sector_bytes});
    }
    return shifted;
  }

  // A follower has the same participants and rivals, which are already known.
  void count_as_follower() && {
    compute_address();
    fetch_previous_key();
    count_request();
  }

  // The key is the address, with its upper half hashed in above the offset within a sector. A lane
  // that does not participate fetches its own key. So does the first that does, since FLO gives it
  // lane 31, which is no lane's predecessor.
  void fetch_previous_key() {
    const auto use = scratch_.predecessor ? probe_.predecessors : Probe::Predecessors::found;
    const Register lane =
        use == Probe::Predecessors::found ? previous_key_ : scratch_.predecessor.value();
    if (use != Probe::Predecessors::reused) emit(flo(lane, rivals_));
    emit(imad(key_, high_, address_trace::hash_factor * sector_bytes, low_));
    emit(shfl(previous_key_, key_, lane, warp_size - 2));
  }

  void count_request() {
    if (probe_.counts_inactive_sectors) count_inactive_sectors();
    count_new_sectors(value_, predicate(1));
    probe_.inactive_sectors ? count_if_rising() : count_if_ordered();
    for (const std::size_t jump : when_counted_) land_jump(jump);
  }

  // Emits a slow path that counts all that is left of the request. The warp takes it if the
  // predicate is set in any lane, or if it may have a sampled line.
  void finish_slowly_if_any(auto&& body) {
    if (trace_) trace_->set_if_may_be_sampled();
    emit(vote(Vote::any, zero_register, predicate_, predicate_));
    slow_path_if(predicate_, [&] {
      body();
      when_counted_.push_back(start_jump(always));
    });
  }

  // Where each address is above the one before, there are as many as lanes.
  void count_if_rising() {
    set_unless_rising(predicate(2));
    // The RED's guard is set before the branch if it can be, to hide its latency. With three
    // predicates, `set_unless_rising` has done that. With one, the branch needs that one first.
    if (scratch_.predicates.size() == 2) set_if_has_rivals(has_rivals_);
    finish_slowly_if_any([&] { count_if_ordered(); });
    if (has_rivals_ == predicate_) set_if_has_rivals(has_rivals_);
    add_to_counter(global_counter::extra_sectors, value_).only_if(!has_rivals_);
    if (shifted_.empty()) return;
    clear(missing_ + 1);
    count_shifted_in_order();
  }

  void count_inactive_sectors() {
    const Register sectors = value_;
    const Predicate adds_nothing = predicate(2);
    emit(popc(sectors, participants_, true));
    emit(shf_right(sectors, sectors, lanes_per_sector_bits()));
    emit(isetp(adds_nothing, sectors, Compare::equal, 0));
    emit(isetp(adds_nothing, rivals_, Compare::not_equal, 0, Combine::logical_or, adds_nothing));
    emit_add(probe_.inactive_sectors.value(), sectors).only_if(!adds_nothing);
  }

  // An atomic also takes the slow path if it has an address twice.
  void count_if_ordered() {
    emit(isetp_registers(predicate(2), key_, Compare::not_equal, previous_key_));
    emit(vote(Vote::any, missing_, always, predicate(2)));
    count_missing_addresses();
    if (access_.serialized) {
      set_unless_rising(predicate_);
    } else {
      emit(isetp_registers(predicate_, key_, Compare::less, previous_key_));
    }
    finish_slowly_if_any([&] {
      if (trace_) trace_->record_if_sampled([&] { find_rivals(); });
      count_unordered();
    });
    add_counts(shifted_.empty() ? key_ : value_);
    if (shifted_.empty()) return;
    emit(isetp(predicate_, missing_, Compare::not_equal, warp_size - 1));
    only_if(predicate_, [&] { count_shifted_in_order(); });
  }

  // An IMAD takes another pipe than a MOV, which would compete with the comparisons.
  void clear(Register to) { emit(imad(to, zero_register, 0)); }

  [[nodiscard]] unsigned lanes_per_sector_bits() const {
    return std::countr_zero(sector_bytes / access_.bytes);
  }

  // Counts the lanes after the first that have a new sector.
  void count_new_sectors(Register sectors, Predicate is_new) {
    emit(lop3_immediate(zero_register, (a ^ c) & b, key_, ~(sector_bytes - 1), previous_key_,
                        is_new));
    emit(vote(Vote::any, sectors, always, is_new));
    emit(popc(sectors, sectors));
  }

  // Sets the predicate in each lane whose address is not above its predecessor's. A lane that does
  // not participate has its own bit among its rivals, which makes them more than the lanes below
  // it.
  void set_unless_rising(Predicate has_predecessor) {
    if (has_all_active_lanes()) {
      set_if_has_rivals(has_predecessor);
    } else {
      emit(isetp_registers(has_predecessor, lanemask_lt_, Compare::at_least, rivals_));
      emit(isetp(has_predecessor, rivals_, Compare::not_equal, 0, Combine::logical_and,
                 has_predecessor));
    }
    emit(isetp_registers(predicate_, previous_key_, Compare::at_least, key_, Combine::logical_and,
                         has_predecessor));
  }

  // `missing_` holds the lanes after the first that have a new address. It becomes the number of
  // addresses short of 32.
  void count_missing_addresses() {
    emit(lop3_immediate(missing_, ~(a | b), missing_, 1));
    emit(popc(missing_, missing_));
  }

  // A broadcast takes one RED, a request to 32 addresses two, and any other four. `spared` is a
  // pair that this may clobber.
  void add_counts(Register spared) {
    const Register inactive = missing_ + 1;
    if (probe_.inactive_sectors) {
      emit(vote(Vote::any, inactive, always, always));
      emit(popc(inactive, inactive, true));
      emit(imad(missing_, inactive, ~0U, missing_));
    }
    set_if_has_rivals(predicate_);
    if (!access_.serialized)
      emit(isetp(predicate_, missing_, Compare::equal, warp_size - 1, Combine::logical_or,
                 predicate_));
    if (!probe_.inactive_sectors) add_to_counter(global_counter::requests, one_);
    add_to_counter(global_counter::extra_sectors, value_);

    if (probe_.inactive_sectors) {
      // The whole sectors that the inactive lanes spare are counted for the basic block. The
      // remaining inactive lanes may spare one more, together with the repeated addresses.
      and_mask(spared, inactive, sector_bytes / access_.bytes - 1);
      emit(imad(spared, missing_, 1, spared));
    }
    emit(shf_right(spared, probe_.inactive_sectors ? spared : missing_, lanes_per_sector_bits()));
    clear(missing_ + 1);
    if (spared != value_) clear(spared + 1);
    const Predicate is_full = predicate(1);
    emit(isetp(is_full, missing_, Compare::equal, 0, Combine::logical_or, predicate_));
    add_to_counter(global_counter::missing_addresses, missing_).only_if(!is_full);
    add_to_counter(global_counter::spared_sectors, spared).only_if(!is_full);
    if (access_.serialized) return;

    const Predicate is_spread = predicate(2);
    emit(lop3_immediate(zero_register, (a ^ b) | c, missing_, warp_size - 1, rivals_, is_spread));
    add_to_counter(global_counter::broadcasts, one_).only_if(!is_spread);
  }

  // Two are counted at a time, in different registers.
  void count_shifted_in_order() {
    unsigned shift = 0;
    for (std::size_t turn = 0; const ShiftedAccess& access : shifted_) {
      const Register sectors = turn % 2 == 0 ? value_ : missing_;
      for (const Register key : {key_, previous_key_})
        emit(imad(key, one_, access.shift - shift, key));
      shift = access.shift;
      const Predicate is_new = predicate(turn % 2);
      count_new_sectors(sectors, is_new == has_rivals_ ? predicate_ : is_new);
      if (turn++ == 0 || has_rivals_ == predicate_) set_if_has_rivals(has_rivals_);
      emitter_of(*access.probe)
          .add_to_counter(global_counter::extra_sectors, sectors)
          .only_if(!has_rivals_);
    }
  }

  // A sector is transferred once for the whole warp, except that each further atomic on the same
  // address transfers it again.
  void count_unordered() {
    compute_address();
    match_sectors(same_unit_);
    vote_on_bits(same_address_, rivals_, low_, sector_bytes - access_.bytes);
    const Register offset_in_sector = participants_;
    if (!shifted_.empty()) and_mask(offset_in_sector, low_, sector_bytes - 1);
    intersect(same_address_, same_address_, same_unit_);
    find_later_leaders(missing_, same_address_, predicate(1));
    if (access_.serialized) match_by_rank(same_unit_, same_unit_, same_address_);
    find_later_leaders(value_, same_unit_, predicate(2));
    count_missing_addresses();
    emit(popc(value_, value_));
    add_counts(same_unit_);
    for (const ShiftedAccess& access : shifted_)
      emitter_of(*access.probe).count_shifted_unordered(offset_in_sector, access.shift);
  }

  // lanes = the participants after the first that lead their `peers`
  void find_later_leaders(Register lanes, Register peers, Predicate follows) {
    emit(isetp(follows, rivals_, Compare::equal, 0));
    emit(lop3_and(zero_register, follows, peers, rivals_, follows));
    emit(vote(Vote::any, lanes, always, !follows));
  }

  // If the shift takes all lanes into their next sectors, or none, the count is still the leader's,
  // which is in `value_`.
  void count_shifted_unordered(Register offset_in_sector, unsigned shift) && {
    const Register sectors = same_unit_;
    emit(isetp(predicate_, offset_in_sector, Compare::less, sector_bytes - shift));
    emit(vote(Vote::equal, zero_register, predicate_, predicate_));
    emit(imad(sectors, value_, 1));
    only_if(!predicate_, [&] {
      compute_address();
      match_sectors(sectors);
      find_later_leaders(sectors, sectors, predicate_);
      emit(popc(sectors, sectors));
    });
    emit(mov(sectors + 1, 0));
    set_if_has_rivals(predicate_);
    add_to_counter(global_counter::extra_sectors, sectors);
  }

  const Register key_ = same_unit_;
  const Register previous_key_ = same_address_;
  const Register missing_ = low_;  // a pair
  const Predicate has_rivals_ = scratch_.predicates.back();
  const std::vector<ShiftedAccess> shifted_ = shifted_accesses();
  std::optional<AccessTracer> trace_;      // if the slow path has to trace the access
  std::vector<std::size_t> when_counted_;  // the jumps to the end of the request's code
};

}  // namespace

void count_global_request(const Probe& probe, const ProbePlan& plan,
                          const ScratchRegisters& scratch, std::uint64_t counters, Code& code) {
  GlobalProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

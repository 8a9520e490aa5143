// The probe counts sectors and wavefronts within the warp, by the same rules as an H100's hardware
// counters.
//
// It uses MATCH.ANY to give each lane a mask of its peers: the participating lanes that have the
// same key, such as a sector or a bank. The lowest lane of each set of peers is its leader, so the
// number of leaders is the number of distinct keys.

#include "sass/access_probe.h"

#include <algorithm>
#include <bit>
#include <utility>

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
        same_unit_(scratch.pairs.at(5)),
        same_address_(same_unit_ + 1),
        participants_(scratch.pairs.at(6)),
        lanemask_eq_(participants_ + 1) {}

  void write() && {
    emit_alu(vote(Vote::any, participants_, always, probe_.condition));
    if (access_.condition != always) filter_participants(access_.condition);
    if (access_.matrix_rows % warp_size != 0)
      and_mask(participants_, participants_, (1U << access_.matrix_rows) - 1);
    set_lanemask_eq();
    compute_address();
    if (access_.generic) {
      emit_and_wait(qspc(predicate_, access_.space, low_));
      filter_participants(predicate_);
    }
    if (probe_.traces) trace_lines();
    if (access_.space == Space::global) count_global();
    if (access_.space == Space::local) count_local();
    if (access_.space == Space::shared) count_shared();
    if (probe_.tracks_writes) record_written_bytes();
  }

 private:
  void add_to_counter(CounterIndex counter, Register value) {
    emit_add(probe_.counter + counter, value);
    pending_waits_ |= probe_scoreboard_;
  }

  void intersect(Register to, Register first, Register second) {
    emit_alu(lop3(to, a & b, first, second));
  }

  void set_lanemask_eq() { emit_alu(imad(lanemask_eq_, one_, 1, lanemask_lt_)); }
  void set_pointer(Register pair, std::uint64_t address) {
    emit(mov(pair, low_half(address)));
    emit_alu(mov(pair + 1, high_half(address)));
  }

  // Emits `body`, which the warp skips unless the predicate is true. The predicate must be the same
  // in every lane.
  void if_predicate(auto&& body) {
    const Architecture& architecture = *plan_.program.architecture;
    const std::size_t at = code_.size();
    emit(bra(architecture, 0)).only_if(!predicate_);
    body();
    if (pending_waits_ != 0) emit(nop());
    set_branch_offset(code_[at], architecture,
                      static_cast<std::int64_t>((code_.size() - at - 1) * instruction_size));
  }

  // Drops the lanes whose `condition` is false from the participants.
  void filter_participants(Predicate condition) {
    emit_alu(vote(Vote::any, value_, always, condition));
    intersect(participants_, participants_, value_);
  }

  // to = the lanes of `among` whose `value_` equals this lane's. MATCH occupies the whole SM for
  // two cycles per distinct value, so a key with many values is cheaper to match in parts.
  void match_peers(Register to, Register among) {
    emit_and_wait(match(value_, value_));
    intersect(to, among, value_);
  }
  // Matches on `key & bits`.
  void match_peers(Register to, Register among, Register key, std::uint32_t bits) {
    and_mask(value_, key, bits);
    match_peers(to, among);
  }
  // Matches on each lane's rank within its `queue` mask. Lanes of equal rank are served together.
  void match_by_rank(Register to, Register among, Register queue) {
    intersect(value_, queue, lanemask_lt_);
    emit_and_wait(popc(value_, value_));
    match_peers(to, among);
  }

  // Clears the predicate in each leader: a lane that is the lowest one in its own `set`.
  void find_leaders(Register set) {
    set_predicate(
        lop3(zero_register, (a & b) | (~a & c), set, lanemask_lt_, lanemask_eq_, predicate_));
  }
  void count(CounterIndex counter, Predicate condition) {
    count_lanes(probe_.counter + counter, condition);
    pending_waits_ |= probe_scoreboard_;
  }
  void count_leaders(CounterIndex counter, Register set) {
    find_leaders(set);
    count(counter, !predicate_);
  }

  void add_to_address(Register from, bool wide, unsigned scale) {
    emit_alu(imad_wide(low_, from, scale));
    if (wide) emit_alu(imad(high_, from + 1, 1, high_));
  }

  void compute_address() {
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

  // In the key, five bits of the address's upper half replace the offset within the sector. That
  // distinguishes all the sectors in 128 GiB.
  void match_sectors() {
    emit_alu(lop3_immediate(value_, (a & b) | (c & ~b), low_, ~(sector_bytes - 1), high_));
    match_peers(same_unit_, participants_);
  }

  // A sector is transferred once for the whole warp, except that each further atomic on the same
  // address transfers it again.
  void count_global() {
    match_sectors();
    match_peers(same_address_, same_unit_, low_, sector_bytes - access_.bytes);
    count_leaders(access_counter::addresses, same_address_);
    add_to_counter(access_counter::requests, one_);
    // `value_` still holds the number of distinct addresses. Round their bytes up to sectors.
    emit_alu(mov(low_, sector_bytes - 1));
    emit_alu(imad(value_, value_, access_.bytes, low_));
    emit_alu(shf_right(value_, value_, 5));
    add_to_counter(access_counter::fewest, value_);
    if (access_.serialized) match_by_rank(same_unit_, same_unit_, same_address_);
    count_leaders(access_counter::units, same_unit_);
  }

  // Every lane looks up its page in the write map, which is safe for any address. Each participant
  // then sets the bits of its bytes or, if the page has no bitmap, counts an unmapped write. This
  // clobbers `participants_` and `lanemask_eq_`.
  void record_written_bytes() {
    using namespace write_map;
    const Architecture& architecture = *plan_.program.architecture;
    compute_address();
    const Register page = value_;
    emit_alu(shf_right(page, low_, page_bits));
    emit_alu(imad(page, high_, 1U << (32 - page_bits), page));
    const Register participates = high_;
    intersect(participates, participants_, lanemask_eq_);

    const Register pointer = same_unit_;  // a register pair
    const Register entry = participants_;
    const std::uint64_t table = counters_ + plan_.write_map_offset();
    set_pointer(pointer, table);
    and_mask(entry, page, slots - 1);
    emit_alu(imad_wide(pointer, entry, sizeof(Entry)));
    emit_and_wait(ldg(architecture, entry, pointer));
    const Register difference = entry;
    emit_alu(lop3(difference, a ^ b, entry, page));
    // Sets the predicate, which disables the next RED, in the lanes where the comparison is true
    // and in the lanes that do not participate.
    const auto disable_lanes_where = [&](Compare with_zero) {
      set_predicate(isetp(predicate_, difference, with_zero, 0));
      set_predicate(
          isetp(predicate_, participates, Compare::equal, 0, Combine::logical_or, predicate_));
    };
    disable_lanes_where(Compare::equal);
    add_to_counter(access_counter::unmapped_writes, one_);
    disable_lanes_where(Compare::not_equal);

    emit_alu(shf_right(pointer, low_, 3));
    emit(mov(pointer + 1, 0));
    and_mask(pointer, pointer, page_bitmap_bytes - sizeof(Word));
    emit_alu(imad_wide(pointer, entry + 1, bitmap_alignment));
    emit(mov(value_, ~Word{0} << (bytes_per_word - access_.bytes)));
    and_mask(low_, low_, bytes_per_word - 1);
    emit_alu(shf_right_by(value_, value_, low_));
    emit_reduction(red_or(architecture, pointer, value_));
  }

  // Most requests have no sampled line, and only compute a hash. The address and `lanemask_eq_` are
  // the same afterwards.
  void trace_lines() {
    using namespace address_trace;
    const Architecture& architecture = *plan_.program.architecture;
    const Register line = value_;
    const Register hash = same_unit_;
    const Register sampled = same_address_;  // a mask of lanes
    find_line(line);
    emit_and_wait(brev(hash, line));
    emit_alu(imad(hash, hash, hash_factor));
    set_predicate(isetp(predicate_, hash, Compare::less, 1U << (32 - first_period_bits)));
    emit_alu(vote(Vote::any, sampled, always, predicate_));
    set_predicate(lop3_and(sampled, predicate_, sampled, participants_, never));
    if_predicate([&] {
      const Register address = lanemask_eq_;
      emit_alu(imad(address, low_, 1));
      set_pointer(low_, counters_ + plan_.trace_offset());
      emit_and_wait(ldg_strong(architecture, low_, low_));
      emit(shf_right(low_, low_, segment_bits));
      emit_alu(mov(high_, 1U << (33 - first_period_bits)));
      emit_alu(shf_right_by(high_, high_, low_));
      set_predicate(isetp_registers(predicate_, hash, Compare::less, high_));
      emit_alu(vote(Vote::any, low_, always, predicate_));
      set_predicate(lop3_and(sampled, predicate_, sampled, low_, never));
      if_predicate([&] { append_records(line, sampled, address); });
      set_lanemask_eq();
      compute_address();
      if (access_.space == Space::global) count_bank_passes();
    });
  }

  void count_bank_passes() {
    const Register sector_leaders = same_address_;
    match_sectors();
    find_leaders(same_unit_);
    emit_alu(vote(Vote::any, sector_leaders, always, !predicate_));
    count(access_counter::sampled_sectors, !predicate_);
    match_peers(same_unit_, sector_leaders, low_, address_trace::line_bytes - sector_bytes);
    match_by_rank(same_unit_, sector_leaders, same_unit_);
    count_leaders(access_counter::sampled_passes, same_unit_);
  }

  // Each warp slot has its own local memory, so the slot gives the key a pseudo-random base.
  void find_line(Register line) {
    using namespace address_trace;
    if (access_.space == Space::global) {
      constexpr unsigned line_bits = std::countr_zero(line_bytes);
      emit_alu(shf_right(line, low_, line_bits));
      emit_alu(imad(line, high_, 1U << (32 - line_bits), line));
      return;
    }
    emit_variable_latency(s2r(same_unit_, SpecialRegister::virtual_id));
    emit(shf_right(line, low_, std::countr_zero(local_chunk_bytes)));
    emit_alu(shf_right(same_unit_, same_unit_, warp_id_shift)).wait_for(probe_scoreboard_);
    emit_alu(imad(line, same_unit_, hash_factor, line));
  }

  // The lowest `sampled` lane of each line appends its record. `address` is the low half of each
  // lane's address.
  void append_records(Register line, Register sampled, Register address) {
    using namespace address_trace;
    const Architecture& architecture = *plan_.program.architecture;
    const Register same_line = same_unit_;
    emit_and_wait(match(same_line, line));
    intersect(same_line, same_line, sampled);

    // Two bits of the address select one of the line's four parts.
    const unsigned part_bytes = access_.space == Space::global ? sector_bytes : bank_bytes;
    for (const auto& [lanes, bit] : {std::pair{low_, part_bytes}, {high_, 2 * part_bytes}}) {
      set_predicate(lop3_immediate(zero_register, a & b, address, bit, zero_register, predicate_));
      emit_alu(vote(Vote::any, lanes, always, predicate_));
    }
    const Register detail = same_address_;
    emit_and_wait(s2r(detail, SpecialRegister::sm_id));
    and_mask(detail, detail, (1U << (Record::site_shift - Record::sm_shift)) - 1);
    emit_alu(imad(detail, detail, 1U << Record::sm_shift));
    emit_alu(lop3_immediate(detail, a | b, detail, probe_.counter << Record::site_shift));
    for (unsigned part = 1; const unsigned in_part : {~b & ~c, b & ~c, ~b & c, b & c}) {
      set_predicate(lop3(zero_register, a & in_part, same_line, low_, high_, predicate_));
      emit_alu(lop3_immediate(detail, a | b, detail, std::exchange(part, 2 * part)))
          .only_if(predicate_);
    }

    set_lanemask_eq();
    find_leaders(same_line);
    const Register record = same_unit_;  // a pair, which ends with `detail`
    const Register position = value_;
    emit(imad(record, line, 1));
    set_pointer(low_, counters_ + plan_.trace_offset());
    emit_and_wait(atom_add(architecture, position, low_, one_).only_if(!predicate_));
    set_predicate(
        isetp(predicate_, position, Compare::at_least, capacity, Combine::logical_or, predicate_));
    emit_alu(imad_wide(low_, position, sizeof(Record)));
    emit_store(stg(architecture, low_, sizeof(Cursor), record, sizeof(Record)))
        .only_if(!predicate_);
    pending_waits_ |= probe_scoreboard_;
  }

  // Local memory is interleaved by lane: a sector holds the same 4-byte word of eight lanes.
  void count_local() {
    emit_and_wait(popc(high_, lanemask_lt_));
    match_peers(same_unit_, participants_, high_, ~(sector_bytes / bank_bytes - 1));
    count_leaders(access_counter::fewest, same_unit_);
    add_to_counter(access_counter::requests, one_);
    match_peers(same_unit_, same_unit_, low_, ~(bank_bytes - 1));
    count_leaders(access_counter::units, same_unit_);
    set_predicate(lop3_and(zero_register, predicate_, participants_, lanemask_eq_, never));
    count(access_counter::addresses, predicate_);
  }

  // A group of lanes takes as many wavefronts as its busiest bank has distinct words to serve.
  void count_shared() {
    // The bank is bits 2 to 6 of the address, matched in two parts.
    match_peers(same_unit_, participants_, low_, 0x1C);
    match_peers(same_unit_, same_unit_, low_, 0x60);
    match_peers(same_address_, same_unit_, low_, ~(wavefront_bytes - 1));
    const bool narrow = access_.bytes < bank_bytes;
    if (narrow) match_peers(high_, same_address_, low_, bank_bytes - 1);
    count_leaders(access_counter::addresses, narrow ? high_ : same_address_);
    add_to_counter(access_counter::requests, one_);

    Register group = participants_;
    if (access_.bytes > bank_bytes) {
      find_group(group = low_);
      intersect(same_unit_, same_unit_, group);
      intersect(same_address_, same_address_, group);
      count_leaders(access_counter::fewest, group);
    }
    if (!access_.serialized) {
      find_leaders(same_address_);
      emit_alu(vote(Vote::any, same_address_, always, !predicate_));
      intersect(same_unit_, same_unit_, same_address_);
      intersect(group, group, same_address_);
    }
    match_by_rank(same_unit_, group, same_unit_);
    count_leaders(access_counter::units, same_unit_);
  }

  // Accesses of 8 and 16 bytes are served per half-warp and per quarter-warp. LDS can merge two
  // such groups if the lanes' addresses come in pairs.
  void find_group(Register group) {
    const Register lane = high_;
    const unsigned size = wavefront_bytes / access_.bytes;
    emit_and_wait(popc(lane, lanemask_lt_));
    if (access_.action != Action::load || access_.matrix_rows > 0 || access_.generic) {
      return match_peers(group, participants_, lane, ~(size - 1));
    }
    find_unpaired(lane);
    and_mask(value_, lane, ~(2 * size - 1));
    and_mask(value_, lane, ~(size - 1)).only_if(predicate_);
    match_peers(group, participants_);
  }

  // Clears the predicate if every lane has the same address as lane ^ 1, or if every lane has the
  // same address as lane ^ 2. Otherwise sets it. A lane that does not participate matches any
  // address.
  void find_unpaired(Register lane) {
    const auto find_disagreeing = [&](Register to, unsigned distance) {
      emit_alu(lop3(low_, a & ~b, participants_, same_address_));
      emit_alu(lop3_immediate(to, a ^ b, lane, distance));
      emit_alu(shf_right_by(to, low_, to));
      set_predicate(lop3_immediate(zero_register, a & b, to, 1, zero_register, predicate_));
      emit_alu(vote(Vote::any, to, always, predicate_));
    };
    find_disagreeing(value_, 1);
    find_disagreeing(lanemask_eq_, 2);
    set_predicate(lop3_and(zero_register, predicate_, lanemask_eq_, participants_, never));
    emit_alu(mov(value_, 0)).only_if(!predicate_);
    emit(imad(lanemask_eq_, one_, 1, lanemask_lt_));
    set_predicate(lop3_and(zero_register, predicate_, value_, participants_, never));
  }

  const Probe& probe_;
  const Access& access_;
  const Register low_;  // the address; a temporary once the address has been used
  const Register high_;
  const Register same_unit_;     // the peers in the same sector or bank
  const Register same_address_;  // the peers at the same address, or word of shared memory
  const Register participants_;  // the mask of the lanes that perform the access
  const Register lanemask_eq_;   // this lane's bit
};

}  // namespace

void write_access_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, std::vector<Instruction>& code) {
  AccessProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

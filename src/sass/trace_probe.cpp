#include "sass/trace_probe.h"

#include <bit>
#include <map>
#include <utility>

#include "sass/access_emitter.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;

// A line is sampled if its hash is below a threshold, which halves as the period doubles.
constexpr std::uint32_t first_threshold = 1U << (32 - address_trace::first_period_bits);

class TraceEmitter : protected AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

 protected:
  void find_line(Register line) {
    constexpr unsigned line_bits = std::countr_zero(address_trace::line_bytes);
    emit_alu(shf_right(line, low_, line_bits));
    emit_alu(imad(line, high_, 1U << (32 - line_bits), line));
  }

  void find_hash(Register line) {
    emit_and_wait(brev(hash_, line));
    emit_alu(imad(hash_, hash_, address_trace::hash_factor));
  }

  // Sets the predicate where the hash is sampled at the current period. This clobbers the address.
  void test_hash() {
    const Register segment = low_;
    const Register threshold = scratch_.trace_state().value_or(high_);
    emit_and_wait(ldg_strong(architecture_, segment, address_, position_offset_));
    emit_alu(shf_right(segment, segment, address_trace::segment_bits));
    set_predicate(isetp(predicate_, segment, Compare::equal, 0));
    emit(mov(segment, 1)).only_if(predicate_);
    emit_alu(mov(high_, 2 * first_threshold));
    emit_alu(shf_right_by(threshold, high_, segment));
    set_predicate(isetp_registers(predicate_, hash_, Compare::less, threshold));
  }

  // Sets the record's SM and site.
  void start_detail() {
    emit_and_wait(s2r(detail_, SpecialRegister::sm_id));
    and_mask(detail_, detail_,
             (1U << (address_trace::Record::site_shift - address_trace::Record::sm_shift)) - 1);
    emit_alu(imad(detail_, detail_, 1U << address_trace::Record::sm_shift));
    emit_alu(lop3_immediate(detail_, a | b, detail_,
                            probe_.counter << address_trace::Record::site_shift));
  }

  // Each lane whose predicate is false appends a record of `line`.
  void append(Register line) {
    const Register record = same_unit_;  // a pair, which ends with `detail_`
    const Register position = value_;
    emit(imad(record, line, 1));
    set_pointer(low_, counters_ + plan_.trace_offset());
    emit_and_wait(atom_add(architecture_, position, low_, one_).only_if(!predicate_));
    emit_store(stg(architecture_, address_, position_offset_, position, 4)).only_if(!predicate_);
    set_predicate(isetp(predicate_, position, Compare::at_least, address_trace::capacity,
                        Combine::logical_or, predicate_));
    emit_alu(imad_wide(low_, position, sizeof(address_trace::Record)));
    emit_store(stg(architecture_, low_, sizeof(address_trace::Cursor), record,
                   sizeof(address_trace::Record)))
        .only_if(!predicate_);
    pending_waits_ |= probe_scoreboard_;
  }

  const Architecture& architecture_ = *plan_.program.architecture;
  const Register hash_ = same_unit_;
  const Register detail_ = same_address_;

 private:
  const std::uint32_t position_offset_ = plan_.trace_position * sizeof(std::uint64_t);
};

class LineTracer : TraceEmitter {
 public:
  using TraceEmitter::TraceEmitter;

  // Each warp keeps the last threshold that it read, and the base of its local memory's keys.
  void set_up() && {
    const Register state = scratch_.trace_state().value();
    emit(mov(state, first_threshold));
    find_local_base(state + 1);
  }

  // Most requests have no sampled line, and only compute a hash.
  void write(bool has_address) && {
    const Register line = value_;
    const Register sampled = same_address_;  // a mask of lanes
    if (!has_address) compute_address();
    hash_line(line);
    find_lanes_that_may_be_sampled(sampled);
    slow_path_if(predicate_, [&] {
      const Register address = lanemask_eq_;
      emit_alu(imad(address, low_, 1));
      test_hash();
      emit_alu(vote(Vote::any, low_, always, predicate_));
      set_predicate(lop3_and(sampled, predicate_, sampled, low_, never));
      only_if(predicate_, [&] { append_records(line, sampled, address); });
      compute_address();
      if (access_.space == Space::global) count_bank_passes();
    });
  }

  // Emits `body`, which the warp skips if no line from this access's to that of `last` is sampled.
  // They must be in one aligned group of 2^first_period_bits lines, or in two that are adjacent.
  // The hashes of such a group differ only in their top bits, which are 0 in one of them.
  void skip_unless_sampled_up_to(const Probe& last, auto&& body) && {
    const Register first_lanes = lanemask_eq_;
    test_group(first_lanes);
    LineTracer(last, plan_, scratch_, counters_, code_).test_group(same_address_);
    set_predicate(
        lop3(zero_register, a | b, first_lanes, same_address_, zero_register, predicate_));
    only_if(predicate_, body);
  }

  void restore_address() && { compute_address(); }

 private:
  void hash_line(Register line) {
    access_.space == Space::global ? find_line(line) : find_local_chunk(line);
    find_hash(line);
  }

  // This needs no load, since the current threshold is never above an earlier one. It also sets the
  // predicate if there are any such lanes.
  void find_lanes_that_may_be_sampled(Register lanes) {
    const auto threshold = scratch_.trace_state();
    set_predicate(threshold ? isetp_registers(predicate_, hash_, Compare::less, *threshold)
                            : isetp(predicate_, hash_, Compare::less, first_threshold));
    emit_alu(vote(Vote::any, lanes, always, predicate_));
    set_predicate(lop3_and(lanes, predicate_, lanes, participants_, never));
  }

  void test_group(Register lanes) {
    compute_address();
    hash_line(value_);
    and_mask(hash_, hash_, first_threshold - 1);
    find_lanes_that_may_be_sampled(lanes);
  }

  void count_bank_passes() {
    const Register sector_leaders = same_address_;
    set_lanemask_eq();
    match_sectors();
    find_leaders(same_unit_);
    emit_alu(vote(Vote::any, sector_leaders, always, !predicate_));
    count(access_counter::sampled_sectors, !predicate_);
    match_peers(same_unit_, sector_leaders, low_, address_trace::line_bytes - sector_bytes);
    match_by_rank(same_unit_, sector_leaders, same_unit_);
    count_leaders(access_counter::sampled_passes, same_unit_);
  }

  // Each warp slot has its own local memory, so the slot gives the keys a pseudo-random base.
  void find_local_base(Register base) {
    emit_and_wait(s2r(base, SpecialRegister::virtual_id));
    emit_alu(shf_right(base, base, warp_id_shift));
    emit_alu(imad(base, base, address_trace::hash_factor));
  }

  void find_local_chunk(Register chunk) {
    const auto state = scratch_.trace_state();
    if (!state) find_local_base(same_unit_);
    emit_alu(shf_right(chunk, low_, std::countr_zero(address_trace::local_chunk_bytes)));
    emit_alu(imad(chunk, chunk, 1, state ? *state + 1 : same_unit_));
  }

  // The lowest `sampled` lane of each line appends its record. `address` is the low half of each
  // lane's address.
  void append_records(Register line, Register sampled, Register address) {
    const Register same_line = same_unit_;
    emit_and_wait(match(same_line, line));
    intersect(same_line, same_line, sampled);

    // Two bits of the address select one of the line's four parts.
    const unsigned part_bytes = access_.space == Space::global ? sector_bytes : bank_bytes;
    for (const auto& [lanes, bit] : {std::pair{low_, part_bytes}, {high_, 2 * part_bytes}}) {
      set_predicate(lop3_immediate(zero_register, a & b, address, bit, zero_register, predicate_));
      emit_alu(vote(Vote::any, lanes, always, predicate_));
    }
    start_detail();
    for (unsigned part = 1; const unsigned in_part : {~b & ~c, b & ~c, ~b & c, b & c}) {
      set_predicate(lop3(zero_register, a & in_part, same_line, low_, high_, predicate_));
      emit_alu(lop3_immediate(detail_, a | b, detail_, std::exchange(part, 2 * part)))
          .only_if(predicate_);
    }
    set_lanemask_eq();
    find_leaders(same_line);
    append(line);
  }
};

// The operands are uniform, so every active lane computes the same, and the lowest one reports it.
class BulkCopyTracer : TraceEmitter {
 public:
  using TraceEmitter::TraceEmitter;

  void write() && {
    emit(mov_uniform(low_, copy_.address));
    emit_alu(mov_uniform(high_, copy_.address + 1));
    copy_.shape == BulkCopy::Shape::linear ? find_linear_bytes() : find_box_bytes();
    const Register active = participants_;
    emit_alu(vote(Vote::any, active, always, always));
    set_predicate(lop3_and(zero_register, predicate_, active, lanemask_lt_, never));
    add_to_counter(bulk_counter::copies, one_);
    add_to_counter(bulk_counter::bytes, bytes_);

    const Register box = value_;
    find_line(box);
    for (unsigned index = 0; index < copy_.coordinates; ++index) {
      emit_alu(mov_uniform(low_, copy_.first_coordinate + index));
      emit_alu(imad(box, box, address_trace::hash_factor, low_));
    }
    find_hash(box);
    emit_alu(shf_right(hash_, hash_, address_trace::box_density_bits));
    test_hash();
    set_predicate(lop3_and(zero_register, predicate_, active, lanemask_lt_, !predicate_));
    start_detail();
    append(box);
    finish_waits();
  }

 private:
  void find_linear_bytes() {
    emit_alu(mov_uniform(bytes_, copy_.size));
    and_mask(bytes_, bytes_, 0xFFFF);
    emit_alu(imad(bytes_, bytes_, 16));
  }

  // This also replaces the tensor map's address by the tensor's.
  void find_box_bytes() {
    const Register word = same_unit_;
    const Register extent = same_address_;
    const auto load = [&](unsigned offset) {
      emit_and_wait(ldg(architecture_, word, low_, offset, 4));
    };
    const auto multiply_by_extent = [&](Field field) {
      extract(extent, word, field);
      emit_alu(imad_registers(bytes_, bytes_, extent, bytes_));
    };
    load(tensor_map::format);
    find_element_bytes(word);
    load(tensor_map::inner_extent);
    multiply_by_extent({24, 8});
    if (copy_.shape == BulkCopy::Shape::four_rows) {
      emit_alu(imad(bytes_, bytes_, 4));
    } else if (copy_.shape == BulkCopy::Shape::im2col) {
      load(tensor_map::pixels_in_column);
      multiply_by_extent({0, 10});
    } else {
      load(tensor_map::outer_extents);
      for (unsigned outer = 0; outer + 1 < copy_.coordinates; ++outer)
        multiply_by_extent({8 * outer, 8});
    }
    emit_and_wait(ldg(architecture_, low_, low_, tensor_map::base_address));
  }

  // One word holds the table: for each type, how often 8 must be halved to give its size.
  void find_element_bytes(Register format) {
    std::uint32_t halvings = 0;
    for (unsigned shift = 0; const unsigned size : tensor_map::element_bytes)
      halvings |= std::countr_zero(8 / size) << std::exchange(shift, shift + 2);
    extract(format, format, tensor_map::element_type);
    emit(imad(format, format, 2));
    emit_alu(mov(bytes_, halvings));
    emit_alu(shf_right_by(format, bytes_, format));
    emit(mov(bytes_, 8));
    and_mask(format, format, 3);
    emit_alu(shf_right_by(bytes_, bytes_, format));
  }

  void extract(Register to, Register from, Field field) {
    emit_alu(shf_right(to, from, field.first));
    and_mask(to, to, (1U << field.width) - 1);
  }

  const BulkCopy& copy_ = probe_.bulk_copy;
  const Register bytes_ = value_;
};

std::int32_t offset_of(const Probe* probe) { return probe->access.address.offset; }

// Sorts a probe and its followers into runs whose lines span at most 2^first_period_bits. Each run
// is in the order of the code.
std::map<std::int32_t, std::vector<const Probe*>> nearby_accesses(const Probe& leader) {
  std::vector<const Probe*> all{&leader};
  for (const Probe& follower : leader.followers) all.push_back(&follower);
  const std::int32_t lowest = offset_of(std::ranges::min(all, {}, offset_of));
  const auto span = static_cast<std::int32_t>((leader.access.space == Space::global
                                                   ? address_trace::line_bytes
                                                   : address_trace::local_chunk_bytes) *
                                              ((1U << address_trace::first_period_bits) - 1));
  std::map<std::int32_t, std::vector<const Probe*>> runs;
  for (const Probe* probe : all) runs[(offset_of(probe) - lowest) / span].push_back(probe);
  return runs;
}

}  // namespace

void write_trace_set_up(const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  LineTracer({}, plan, scratch, counters, code).set_up();
}

void write_trace_probe(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                       std::uint64_t counters, Code& code) {
  // Testing a run costs as much as testing two accesses. At the first period every run has a
  // sampled line, so the test is of use only to a warp that keeps the current threshold.
  constexpr std::size_t shortest_tested_run = 3;
  const auto tracer = [&](const Probe* access) {
    return LineTracer(*access, plan, scratch, counters, code);
  };
  if (probe.followers.empty()) return tracer(&probe).write(true);
  for (const auto& entry : nearby_accesses(probe)) {
    const std::vector<const Probe*>& run = entry.second;
    const auto trace_each = [&] {
      for (const Probe* access : run) tracer(access).write(false);
    };
    if (run.size() < shortest_tested_run || !scratch.trace_state()) {
      trace_each();
    } else {
      const auto [first, last] = std::ranges::minmax(run, {}, offset_of);
      tracer(first).skip_unless_sampled_up_to(*last, trace_each);
    }
  }
  tracer(&probe).restore_address();
}

void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code) {
  BulkCopyTracer(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

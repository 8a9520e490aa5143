#include "sass/trace_probe.h"

#include <bit>
#include <map>
#include <utility>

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
    emit(shf_right_wide(line, low_, std::countr_zero(address_trace::line_bytes)));
  }

  // `hash` holds the reversed bits of a line's address. Those of its offset are shifted out.
  void finish_hash(Register hash) {
    emit(imad(hash, hash, address_trace::hash_factor * address_trace::line_bytes));
  }

  // Sets the predicate where `hash` is sampled at the current period. The load may hit in L1, and
  // find an old position. That costs one record too many, whose probe then stores the new one.
  void test_hash(Register hash) {
    const Register segment = same_address_;
    const Register threshold = scratch_.trace_state().value_or(lanemask_eq_);
    emit(ldg(architecture_, segment, address_, position_offset_, sizeof(std::uint32_t)));
    emit(mov(threshold, 2 * first_threshold));
    emit(shf_right(segment, segment, address_trace::segment_bits));
    emit(isetp(predicate_, segment, Compare::equal, 0));
    emit(mov(segment, 1)).only_if(predicate_);
    emit(shf_right_by(threshold, threshold, segment));
    emit(isetp_registers(predicate_, hash, Compare::less, threshold));
  }

  // `detail_` holds the SM's id. This makes it a record's, with the site.
  void start_detail() {
    and_mask(detail_, detail_,
             (1U << (address_trace::Record::site_shift - address_trace::Record::sm_shift)) - 1);
    emit(imad(detail_, detail_, 1U << address_trace::Record::sm_shift));
    emit(lop3_immediate(detail_, a | b, detail_,
                        probe_.counter << address_trace::Record::site_shift));
  }

  // Each lane whose predicate is false appends a record of `line`.
  void append(Register line) {
    using address_trace::TimedRecord;
    const Register record = same_unit_;  // a pair, which ends with `detail_`
    const Register position = value_;
    const Register offset_in_row = lanemask_eq_;
    emit(imad(record, line, 1));
    static_assert(sizeof(TimedRecord) == 1U << address_trace::Record::sm_shift);
    and_mask(offset_in_row, detail_, address_trace::row_bytes - sizeof(TimedRecord));
    set_pointer(low_, counters_ + plan_.trace_offset());
    emit(imad_wide(low_, offset_in_row, address_trace::cursor_stride / sizeof(TimedRecord)));
    emit(atom_add(architecture_, position, low_, one_).only_if(!predicate_));
    emit_store(stg(architecture_, address_, position_offset_, position, 4)).only_if(!predicate_);
    emit(isetp(predicate_, position, Compare::at_least, address_trace::stripe_capacity,
               Combine::logical_or, predicate_));

    set_pointer(low_, counters_ + plan_.records_offset());
    emit(imad(offset_in_row, position, address_trace::row_bytes, offset_in_row));
    emit(imad_wide(low_, offset_in_row, 1));
    const auto store_pair = [&](std::uint32_t offset) {
      emit_store(stg(architecture_, low_, offset, record, 8)).only_if(!predicate_);
    };
    store_pair(offsetof(TimedRecord, record));
    emit(cs2r(record, SpecialRegister::global_timer));
    store_pair(offsetof(TimedRecord, time));
  }

  const Architecture& architecture_ = *plan_.program.architecture;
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
    if (!scratch_.predecessor) find_local_base(state + 1);
  }

  void find_hash() {
    start_hash(hash_, low_);
    finish_hash(hash_);
  }

  void set_if_may_be_sampled() {
    emit(is_below_last_threshold(hash_, Combine::logical_or, predicate_));
  }

  void record_if_sampled(const std::function<void()>& recover) {
    test_with_last_threshold(hash_);
    cold_path_if(predicate_, [&] {
      const Register sampled = lanemask_eq_;  // a mask of lanes
      test_hash(hash_);
      compute_address();
      emit(vote(Vote::any, sampled, always, predicate_));
      emit(lop3_and(sampled, predicate_, sampled, participants_, never));
      only_if(predicate_, [&] {
        append_records(sampled);
        compute_address();
      });
      if (access_.space == Space::global) count_bank_passes();
      recover();
    });
  }

  // Emits `body`, which the warp skips if no line from this access's to that of `last` is sampled.
  // They must be in one aligned group of 2^group_bits lines, or in two that are adjacent. The
  // hashes of such a group differ only in their top bits, which are 0 in one of them.
  void skip_unless_sampled_up_to(const Probe& last, unsigned group_bits, auto&& body) && {
    const Register first_hash = value_;
    const Register last_hash = lanemask_eq_;
    const Register last_address = high_;  // its lower half
    emit(imad(last_address, one_, last.access.address.offset - access_.address.offset, low_));
    start_hash(first_hash, low_);
    start_hash(last_hash, last_address);
    for (const Register hash : {first_hash, last_hash}) finish_hash(hash);
    if (group_bits > 0) {
      for (const Register hash : {first_hash, last_hash}) and_mask(hash, hash, ~0U >> group_bits);
    }
    emit(is_below_last_threshold(last_hash));
    test_with_last_threshold(first_hash, predicate_);
    only_if(predicate_, body);
  }

  using TraceEmitter::compute_address;

 private:
  void find_key(Register key) {
    access_.space == Space::global ? find_line(key) : find_local_chunk(key, low_);
  }

  void start_hash(Register hash, Register address) {
    if (access_.space == Space::local) {
      find_local_chunk(hash, address);
      emit(imad(hash, hash, address_trace::line_bytes));
    }
    emit(brev(hash, access_.space == Space::local ? hash : address));
  }

  [[nodiscard]] Instruction is_below_last_threshold(Register hash,
                                                    Combine combine = Combine::logical_and,
                                                    Predicate with = always) const {
    const auto threshold = scratch_.trace_state();
    return threshold ? isetp_registers(predicate_, hash, Compare::less, *threshold, combine, with)
                     : isetp(predicate_, hash, Compare::less, first_threshold, combine, with);
  }

  // Sets the predicate in all lanes if any may have a sampled line. This needs no load, since the
  // current threshold is never above an earlier one.
  void test_with_last_threshold(Register hash, Predicate or_else = never) {
    emit(is_below_last_threshold(hash, Combine::logical_or, or_else));
    emit(vote(Vote::any, zero_register, predicate_, predicate_));
  }

  void count_bank_passes() {
    const Register sector_leaders = same_address_;
    match_sectors(sector_leaders);
    match_bits(same_unit_, low_, address_trace::line_bytes - sector_bytes);
    set_lanemask_eq();
    intersect(sector_leaders, sector_leaders, participants_);
    find_leaders(sector_leaders);
    emit(vote(Vote::any, sector_leaders, always, !predicate_));
    count(global_counter::sampled_sectors, !predicate_);
    intersect(same_unit_, same_unit_, sector_leaders);
    match_by_rank(same_unit_, sector_leaders, same_unit_);
    count_leaders(global_counter::sampled_passes, same_unit_);
  }

  // Each warp slot has its own local memory, so the slot gives the keys a pseudo-random base.
  void find_local_base(Register base) {
    emit(s2r(base, SpecialRegister::virtual_id));
    emit(shf_right(base, base, warp_id_shift));
    emit(imad(base, base, address_trace::hash_factor));
  }

  void find_local_chunk(Register chunk, Register address) {
    const auto state = scratch_.trace_state();
    if (!state) find_local_base(same_unit_);
    emit(shf_right(chunk, address, std::countr_zero(address_trace::local_chunk_bytes)));
    emit(imad(chunk, chunk, 1, state ? *state + 1 : same_unit_));
  }

  // The lowest `sampled` lane of each line appends its record.
  void append_records(Register sampled) {
    const Register line = value_;
    const Register same_line = same_unit_;
    find_key(line);
    // The other lanes get one key between them, since each distinct key delays the MATCH.
    emit(imad(same_line, one_, 1, lanemask_lt_));
    emit(lop3_and(zero_register, predicate_, sampled, same_line, never));
    emit(mov(line, 0)).only_if(!predicate_);
    emit(match(same_line, line));
    emit(s2r(detail_, SpecialRegister::sm_id));

    // Two bits of the address select one of the line's four parts.
    const unsigned part_bytes = access_.space == Space::global ? sector_bytes : bank_bytes;
    std::size_t turn = 0;
    for (const auto& [lanes, bit] : {std::pair{high_, 2 * part_bytes}, {low_, part_bytes}}) {
      const Predicate has_bit = predicate(turn++);
      emit(lop3_immediate(zero_register, a & b, low_, bit, zero_register, has_bit));
      emit(vote(Vote::any, lanes, always, has_bit));
    }
    intersect(same_line, same_line, sampled);
    start_detail();
    for (unsigned part = 1; const unsigned in_part : {~b & ~c, b & ~c, ~b & c, b & c}) {
      const Predicate is_used = predicate(turn++);
      emit(lop3(zero_register, a & in_part, same_line, low_, high_, is_used));
      emit(lop3_immediate(detail_, a | b, detail_, std::exchange(part, 2 * part))).only_if(is_used);
    }
    set_lanemask_eq();
    find_leaders(same_line);
    append(line);
  }

  const Register hash_ = high_;
};

// The operands are uniform, so every active lane computes the same, and the lowest one reports it.
class BulkCopyTracer : TraceEmitter {
 public:
  using TraceEmitter::TraceEmitter;

  void write() && {
    emit(mov_uniform(low_, copy_.address));
    emit(mov_uniform(high_, copy_.address + 1));
    copy_.shape == BulkCopy::Shape::linear ? find_linear_bytes() : find_box_bytes();
    const Register active = participants_;
    emit(vote(Vote::any, active, always, always));
    emit(lop3_and(zero_register, predicate_, active, lanemask_lt_, never));
    add_to_counter(bulk_counter::copies, one_);
    add_to_counter(bulk_counter::bytes, bytes_);

    const Register box = value_;
    find_line(box);
    for (unsigned index = 0; index < copy_.coordinates; ++index) {
      emit(mov_uniform(low_, copy_.first_coordinate + index));
      emit(imad(box, box, address_trace::hash_factor, low_));
    }
    const Register hash = same_unit_;
    emit(imad(hash, box, address_trace::line_bytes));
    emit(brev(hash, hash));
    finish_hash(hash);
    emit(shf_right(hash, hash, address_trace::box_density_bits));
    test_hash(hash);
    emit(lop3_and(zero_register, predicate_, active, lanemask_lt_, !predicate_));
    emit(s2r(detail_, SpecialRegister::sm_id));
    start_detail();
    append(box);
  }

 private:
  void find_linear_bytes() {
    emit(mov_uniform(bytes_, copy_.size));
    and_mask(bytes_, bytes_, 0xFFFF);
    emit(imad(bytes_, bytes_, 16));
  }

  // This also replaces the tensor map's address by the tensor's.
  void find_box_bytes() {
    const Register word = same_unit_;
    const Register extent = same_address_;
    const auto load = [&](unsigned offset) { emit(ldg(architecture_, word, low_, offset, 4)); };
    const auto multiply_by_extent = [&](Field field) {
      extract(extent, word, field);
      emit(imad_registers(bytes_, bytes_, extent, bytes_));
    };
    load(tensor_map::format);
    find_element_bytes(word);
    load(tensor_map::inner_extent);
    multiply_by_extent({24, 8});
    if (copy_.shape == BulkCopy::Shape::four_rows) {
      emit(imad(bytes_, bytes_, 4));
    } else if (copy_.shape == BulkCopy::Shape::im2col) {
      load(tensor_map::pixels_in_column);
      multiply_by_extent({0, 10});
    } else {
      load(tensor_map::outer_extents);
      for (unsigned outer = 0; outer + 1 < copy_.coordinates; ++outer)
        multiply_by_extent({8 * outer, 8});
    }
    emit(ldg(architecture_, low_, low_, tensor_map::base_address));
  }

  // One word holds the table: for each type, how often 8 must be halved to give its size.
  void find_element_bytes(Register format) {
    std::uint32_t halvings = 0;
    for (unsigned shift = 0; const unsigned size : tensor_map::element_bytes)
      halvings |= std::countr_zero(8 / size) << std::exchange(shift, shift + 2);
    extract(format, format, tensor_map::element_type);
    emit(imad(format, format, 2));
    emit(mov(bytes_, halvings));
    emit(shf_right_by(format, bytes_, format));
    emit(mov(bytes_, 8));
    and_mask(format, format, 3);
    emit(shf_right_by(bytes_, bytes_, format));
  }

  void extract(Register to, Register from, Field field) {
    emit(shf_right(to, from, field.first));
    and_mask(to, to, (1U << field.width) - 1);
  }

  const BulkCopy& copy_ = probe_.bulk_copy;
  const Register bytes_ = value_;
};

std::int32_t offset_of(const Probe* probe) { return probe->access.address.offset; }

unsigned key_bytes(const Probe& probe) {
  return probe.access.space == Space::global ? address_trace::line_bytes
                                             : address_trace::local_chunk_bytes;
}

// Sorts a probe and its followers into runs whose lines span at most 2^first_period_bits. Each run
// is in the order of the code.
std::map<std::int32_t, std::vector<const Probe*>> nearby_accesses(const Probe& leader) {
  std::vector<const Probe*> all{&leader};
  for (const Probe& follower : leader.followers) all.push_back(&follower);
  const std::int32_t lowest = offset_of(std::ranges::min(all, {}, offset_of));
  const auto span =
      static_cast<std::int32_t>(key_bytes(leader) << address_trace::first_period_bits);
  std::map<std::int32_t, std::vector<const Probe*>> runs;
  for (const Probe* probe : all) runs[(offset_of(probe) - lowest) / span].push_back(probe);
  return runs;
}

}  // namespace

void write_trace_set_up(const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  LineTracer({}, plan, scratch, counters, code).set_up();
}

void AccessTracer::find_hash() const {
  LineTracer(probe_, plan_, scratch_, counters_, code_).find_hash();
}

void AccessTracer::set_if_may_be_sampled() const {
  LineTracer(probe_, plan_, scratch_, counters_, code_).set_if_may_be_sampled();
}

void AccessTracer::record_if_sampled(const std::function<void()>& recover) const {
  LineTracer(probe_, plan_, scratch_, counters_, code_).record_if_sampled(recover);
}

void trace_accesses(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                    std::uint64_t counters, Code& code) {
  const auto tracer = [&](const Probe* access) {
    return LineTracer(*access, plan, scratch, counters, code);
  };
  // The probe's own address is there at first.
  bool is_first = true;
  const auto tracer_with_address = [&](const Probe* access) {
    LineTracer found = tracer(access);
    if (!std::exchange(is_first, false) || access != &probe) found.compute_address();
    return found;
  };
  for (const auto& entry : nearby_accesses(probe)) {
    const std::vector<const Probe*>& run = entry.second;
    const auto trace_each = [&] {
      for (const Probe* access : run) {
        LineTracer each = tracer_with_address(access);
        each.find_hash();
        each.record_if_sampled([] {});
      }
    };
    // At the first period, a large group is likely to have a sampled line. Testing it is then of
    // use only to a warp that keeps the current threshold.
    constexpr unsigned most_bits_at_first_period = 2;
    const auto [first, last] = std::ranges::minmax(run, {}, offset_of);
    const unsigned span = std::max(offset_of(last) - offset_of(first), 1);
    const unsigned group_bits = std::bit_width((span - 1) / key_bytes(probe));
    if (run.size() > 1 &&
        (group_bits <= most_bits_at_first_period || (run.size() > 2 && scratch.trace_state()))) {
      tracer_with_address(first).skip_unless_sampled_up_to(*last, group_bits, trace_each);
    } else {
      trace_each();
    }
  }
  tracer(&probe).compute_address();
}

void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code) {
  BulkCopyTracer(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

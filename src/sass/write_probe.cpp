#include "sass/write_probe.h"

#include "sass/access_emitter.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;
using write_map::bytes_per_word;

constexpr unsigned widest_merged_access = 8;

// Each lane marks a run of bytes that starts at its address, as far as its bitmap word goes.
class WriteProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  // Every lane looks up its page, which is safe for any address. Each lane with a run then sets its
  // bits or, if the page has no bitmap, counts an unmapped write.
  void write() && {
    const Register run = same_address_;
    find_run(run);
    emit(shf_right_wide(page_, low_, write_map::page_bits));
    load_entry();
    find_bits(run);
    emit(shf_right(pointer_, low_, 3));
    emit(mov(pointer_ + 1, 0));
    and_mask(pointer_, pointer_, write_map::page_bitmap_bytes - sizeof(write_map::Word));

    emit(lop3(entry_, a ^ b, entry_, page_));
    emit(imad_wide(pointer_, entry_ + 1, write_map::bitmap_alignment));
    disable_lanes_where(Compare::equal, predicate(1));
    add_to_counter(global_counter::unmapped_writes, one_).only_if(!predicate(1));
    if (is_atomic(access_.action)) drop_marked_bits();
    disable_lanes_where(Compare::not_equal, predicate_);
    emit_reduction(red_or(architecture_, pointer_, bits_));
  }

 private:
  // L2 serves atomics on one word one at a time. So in a contiguous request, the first lane of each
  // word takes the bytes of all the lanes after it, and those have no run. Where all lanes store to
  // one address, as with a block's result, only the first has one.
  void find_run(Register run) {
    const Register same_high = value_;
    const Register same_low = lanemask_eq_;
    const bool merges = access_.bytes <= widest_merged_access;
    emit(match_all(same_high, high_));
    emit(match_all(same_low, low_));
    if (merges) {
      merge_if_contiguous(run, same_high);
    } else {
      emit(mov(run, access_.bytes));
    }

    const Register earlier_alike = same_low;
    const Register own_bit = same_unit_;
    emit(imad(own_bit, one_, 1, lanemask_lt_));
    emit(lop3(earlier_alike, a & b & c, same_low, same_high, participants_));
    emit(lop3(own_bit, a & ~b, own_bit, participants_));
    emit(lop3(zero_register, (a & b) | c, earlier_alike, lanemask_lt_, own_bit, predicate_,
              merges ? !predicate_ : never));
    emit(mov(run, 0)).only_if(predicate_);
  }

  // This sets the predicate in the lanes that keep a run.
  void merge_if_contiguous(Register run, Register same_high) {
    const Register start = same_unit_;  // lane 0's address, if the request is contiguous
    const Register lane = find_lane(run);
    emit(imad(start, lane, 0 - access_.bytes, low_));
    emit(match_all(start, start));
    emit(imad(run, one_, 0 - warp_size, lane));
    emit(imad(run, run, 0 - access_.bytes));
    emit(lop3(zero_register, ~(a & b & c), start, same_high, participants_, predicate_));
    and_mask(start, low_, bytes_per_word - 1);
    emit(mov(run, access_.bytes)).only_if(predicate_);
    for (const Register zero_if_first : {start, lanemask_lt_})
      emit(isetp(predicate_, zero_if_first, Compare::equal, 0, Combine::logical_or, predicate_));
  }

  void load_entry() {
    const Register slot = same_unit_;
    set_pointer(entry_, counters_ + plan_.write_map_offset());
    and_mask(slot, page_, write_map::slots - 1);
    emit(imad_wide(entry_, slot, sizeof(write_map::Entry)));
    emit(ldg(architecture_, entry_, entry_));
  }

  // A shift by 32 or more gives 0, so a run that goes beyond the word fills it to its end.
  void find_bits(Register run) {
    const Register first_byte = same_unit_;
    emit(mov(bits_, ~write_map::Word{0}));
    and_mask(first_byte, low_, bytes_per_word - 1);
    emit(shf_right_by(bits_, bits_, run));
    emit(lop3(bits_, ~a, bits_, zero_register));
    emit(shf_right_by(bits_, bits_, first_byte));
  }

  // Sets `disabled` in the lanes that have no bits, and in those where the comparison is true.
  // `entry_` is 0 where the page is the entry's.
  void disable_lanes_where(Compare with_zero, Predicate disabled) {
    emit(isetp(disabled, entry_, with_zero, 0));
    emit(isetp(disabled, bits_, Compare::equal, 0, Combine::logical_or, disabled));
  }

  // Atomics tend to write the same bytes again and again, and a load is much cheaper than another
  // RED on a busy word. A stale word has too few bits, never too many. Where a warp's atomics are
  // scattered over several pages, no word is likely to be busy, and the load would wait for DRAM.
  void drop_marked_bits() {
    const Register same_page = page_;
    const Register marked = page_;
    emit(match_all(same_page, page_));
    disable_lanes_where(Compare::not_equal, predicate_);
    emit(isetp(predicate_, same_page, Compare::equal, 0, Combine::logical_or, predicate_));
    emit(ldg(architecture_, marked, pointer_, 0, sizeof(write_map::Word)).only_if(!predicate_));
    emit(lop3(bits_, a & ~b, bits_, marked)).only_if(!predicate_);
  }

  const Architecture& architecture_ = *plan_.program.architecture;
  const Register page_ = value_;
  const Register bits_ = high_;          // those of the run, in its word
  const Register pointer_ = same_unit_;  // these two are pairs
  const Register entry_ = participants_;
};

}  // namespace

void mark_written_bytes(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  WriteProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

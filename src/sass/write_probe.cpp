#include "sass/write_probe.h"

#include "sass/access_emitter.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using namespace assemble::operand;
using write_map::bytes_per_word;

// Each lane marks a run of bytes that starts at its address, as far as its bitmap word goes.
class WriteProbe : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  // Every lane looks up its page, which is safe for any address. Each lane with a run then sets its
  // bits or, if the page has no bitmap, counts an unmapped write.
  void write() && {
    const Register run = same_address_;
    set_lanemask_eq();
    find_run(run);
    leave_broadcast_to_first_lane(run);
    emit_alu(shf_right(page_, low_, write_map::page_bits));
    emit_alu(imad(page_, high_, 1U << (32 - write_map::page_bits), page_));
    set_predicate(lop3_and(zero_register, predicate_, participants_, lanemask_eq_, never));
    emit_alu(mov(run, 0)).only_if(!predicate_);
    emit_alu(imad(run_, run, 1));

    look_up_page();
    disable_lanes_where(Compare::equal);
    add_to_counter(access_counter::unmapped_writes, one_);
    disable_lanes_where(Compare::not_equal);
    set_bits();
  }

 private:
  // L2 serves atomics on one word one at a time. So in a contiguous request, the first lane of each
  // word takes the bytes of all the lanes after it, and those have no run.
  void find_run(Register run) {
    constexpr unsigned widest_merged_access = 8;
    if (access_.bytes > widest_merged_access) {
      emit_alu(mov(run, access_.bytes));
      return;
    }
    const Register lane = run;
    const Register agreeing = same_unit_;
    emit_and_wait(popc(lane, lanemask_lt_));
    emit_alu(imad(agreeing, lane, 0 - access_.bytes, low_));
    emit_variable_latency(match_all(agreeing, agreeing));
    emit_and_wait(match_all(value_, high_));
    set_predicate(lop3(zero_register, ~(a & b & c), agreeing, value_, participants_, predicate_));
    emit_alu(mov(value_, warp_size * access_.bytes));
    emit_alu(imad(run, lane, 0 - access_.bytes, value_));
    emit_alu(mov(run, access_.bytes)).only_if(predicate_);
    and_mask(value_, low_, bytes_per_word - 1);
    for (const Register zero_if_first : {value_, lanemask_lt_}) {
      set_predicate(
          isetp(predicate_, zero_if_first, Compare::equal, 0, Combine::logical_or, predicate_));
    }
    emit_alu(mov(run, 0)).only_if(!predicate_);
  }

  // All the threads of a block often store the block's result to one address.
  void leave_broadcast_to_first_lane(Register run) {
    const Register agreeing = same_unit_;
    emit_variable_latency(match_all(agreeing, low_));
    emit_and_wait(match_all(value_, high_));
    emit_alu(lop3(agreeing, a & b & c, agreeing, value_, participants_));
    set_predicate(lop3_and(zero_register, predicate_, agreeing, lanemask_lt_, never));
    emit_alu(mov(run, 0)).only_if(predicate_);
  }

  // Afterwards, `entry_` is 0 where the page is the entry's.
  void look_up_page() {
    set_pointer(pointer_, counters_ + plan_.write_map_offset());
    and_mask(entry_, page_, write_map::slots - 1);
    emit_alu(imad_wide(pointer_, entry_, sizeof(write_map::Entry)));
    emit_and_wait(ldg(architecture_, entry_, pointer_));
    emit_alu(lop3(entry_, a ^ b, entry_, page_));
  }

  // Sets the predicate, which disables the next RED, in the lanes where the comparison of `entry_`
  // is true and in the lanes that have no run.
  void disable_lanes_where(Compare with_zero) {
    set_predicate(isetp(predicate_, entry_, with_zero, 0));
    set_predicate(isetp(predicate_, run_, Compare::equal, 0, Combine::logical_or, predicate_));
  }

  // A shift by 32 or more gives 0, so a run that goes beyond the word fills it to its end.
  void set_bits() {
    emit_alu(shf_right(pointer_, low_, 3));
    emit(mov(pointer_ + 1, 0));
    and_mask(pointer_, pointer_, write_map::page_bitmap_bytes - sizeof(write_map::Word));
    emit_alu(imad_wide(pointer_, entry_ + 1, write_map::bitmap_alignment));
    emit_alu(mov(value_, ~write_map::Word{0}));
    and_mask(low_, low_, bytes_per_word - 1);
    emit_alu(shf_right_by(run_, value_, run_));
    emit_alu(lop3(value_, ~a, run_, zero_register));
    emit_alu(shf_right_by(value_, value_, low_));
    if (is_atomic(access_.action)) disable_lanes_already_marked();
    emit_reduction(red_or(architecture_, pointer_, value_));
  }

  // Atomics tend to write the same bytes again and again, and a load is much cheaper than another
  // RED on a busy word. A stale word has too few bits, never too many.
  void disable_lanes_already_marked() {
    const Register unmarked = entry_;
    emit_and_wait(
        ldg(architecture_, unmarked, pointer_, 0, sizeof(write_map::Word)).only_if(!predicate_));
    emit_alu(lop3(unmarked, a & ~b, value_, unmarked));
    set_predicate(isetp(predicate_, unmarked, Compare::equal, 0, Combine::logical_or, predicate_));
  }

  const Architecture& architecture_ = *plan_.program.architecture;
  const Register page_ = value_;
  const Register run_ = high_;           // its length in bytes
  const Register pointer_ = same_unit_;  // these two are pairs
  const Register entry_ = participants_;
};

}  // namespace

void mark_written_bytes(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code) {
  WriteProbe(probe, plan, scratch, counters, code).write();
}

}  // namespace warpmeter::sass

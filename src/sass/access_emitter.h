// The base of the probes that look at addresses: their further registers, and how they compare
// keys. They are written in a plain order and with no stalls or waits, for `schedule_probes`.
//
// A lane's peers are the participating lanes that have the same key, such as a sector or a bank.
// The lowest lane of each set of peers is its leader, so the number of leaders is the number of
// distinct keys.
#pragma once

#include "sass/emitter.h"

namespace warpmeter::sass {

class AccessEmitter : protected Emitter {
 public:
  AccessEmitter(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                std::uint64_t counters, Code& code);

 protected:
  // Puts the access's address in `low_`, and in `high_` if it is wide. It clobbers `same_unit_` and
  // `same_address_`.
  void compute_address();
  // Whether every active lane is known to be a participant.
  [[nodiscard]] bool has_all_active_lanes() const;
  // Returns the register that holds the lane's number, which is `temporary` if none keeps it.
  Register find_lane(Register temporary);
  void set_lanemask_eq();
  void find_rivals();
  // Clears the predicate only in the first participant, which is the lane that adds to counters.
  void set_if_has_rivals(Predicate has_rivals);
  [[nodiscard]] Predicate predicate(std::size_t index) const { return scratch_.predicate(index); }
  void set_pointer(Register pair, std::uint64_t address);
  void intersect(Register to, Register first, Register second);

  // MATCH.ANY finds the active lanes that have the same key, and occupies the whole SM for two
  // cycles per distinct key. Its result takes longer still, so other work should follow it.
  void match_bits(Register to, Register key, std::uint32_t bits);
  void match_sectors(Register to);
  // to = the lanes of `among` that have the same `bits` of `key`. It takes one vote for each bit,
  // which for more than two is cheaper than a MATCH. It clobbers `value_`.
  void vote_on_bits(Register to, Register among, Register key, std::uint32_t bits);
  // Matches on each lane's rank within its `queue` mask. Lanes of equal rank are served together.
  void match_by_rank(Register to, Register among, Register queue);
  // Clears the predicate in each leader: a lane that is the lowest one in its own `set`.
  void find_leaders(Register set);

  // `counter` is an offset from the probe's first counter in these four.
  Instruction& add_to_counter(CounterIndex counter, Register value);
  // The first of `rivals_` adds the number of bits in `lanes`, which is then in `value_`.
  void count_mask(CounterIndex counter, Register lanes);
  void count(CounterIndex counter, Predicate condition);
  void count_leaders(CounterIndex counter, Register set);

  const Probe& probe_;
  const Access& access_;
  const Register low_;  // the address; a temporary once the address has been used
  const Register high_;
  const Register same_unit_;     // the peers in the same sector or bank
  const Register same_address_;  // the peers at the same address, or word of shared memory
  const Register participants_;  // the mask of the lanes that perform the access
  const Register lanemask_eq_;   // this lane's bit
  // In place of that: the participants below this lane, with its own bit if it is not one. It leads
  // any set of lanes that it is in and that has none of these. Only the first participant has none.
  const Register rivals_ = lanemask_eq_;

 private:
  Register base_register();
  void add_to_address(Register from, bool wide, unsigned scale);
};

}  // namespace warpmeter::sass

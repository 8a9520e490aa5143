// The base of the probes that look at addresses: their further registers, and how they compare
// keys. They emit no stalls or waits, which `set_control_codes` adds afterwards.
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
  void set_lanemask_eq();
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

  // `counter` is an offset from the probe's first counter in these three.
  Instruction& add_to_counter(CounterIndex counter, Register value);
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

 private:
  Register base_register();
  void add_to_address(Register from, bool wide, unsigned scale);
};

}  // namespace warpmeter::sass

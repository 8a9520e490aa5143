// The base of the probes that look at addresses: their further registers, and how they compare
// keys.
//
// MATCH.ANY gives each lane a mask of its peers: the participating lanes that have the same key,
// such as a sector or a bank. The lowest lane of each set of peers is its leader, so the number of
// leaders is the number of distinct keys.
#pragma once

#include "sass/emitter.h"

namespace warpmeter::sass {

class AccessEmitter : protected Emitter {
 public:
  AccessEmitter(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                std::uint64_t counters, Code& code);

 protected:
  // Puts the access's address in `low_` and `high_`. It clobbers `same_unit_` and `same_address_`.
  void compute_address();
  void set_lanemask_eq();
  void set_pointer(Register pair, std::uint64_t address);
  void intersect(Register to, Register first, Register second);

  // to = the lanes of `among` whose `value_` equals this lane's. MATCH occupies the whole SM for
  // two cycles per distinct value, so a key with many values is cheaper to match in parts.
  void match_peers(Register to, Register among);
  // Matches on `key & bits`.
  void match_peers(Register to, Register among, Register key, std::uint32_t bits);
  // Matches on each lane's rank within its `queue` mask. Lanes of equal rank are served together.
  void match_by_rank(Register to, Register among, Register queue);
  // Sets `same_unit_` to the participants in the same sector.
  void match_sectors();
  // Clears the predicate in each leader: a lane that is the lowest one in its own `set`.
  void find_leaders(Register set);

  // `counter` is an offset from the probe's first counter in these three.
  void add_to_counter(CounterIndex counter, Register value);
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
  void add_to_address(Register from, bool wide, unsigned scale);
};

}  // namespace warpmeter::sass

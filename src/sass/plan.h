// Which probes a program needs, and how the count of every instruction follows from theirs.
#pragma once

#include "sass/program.h"
#include "sass/write_map.h"

namespace warpmeter::sass {

// The index of a 64-bit counter.
using CounterIndex = std::uint32_t;

struct Probe {
  enum class Kind : std::uint8_t {
    set_up,    // counts nothing: loads the registers that the other probes use
    block,     // two counters: warps, and their idle lanes
    lanes,     // threads whose `condition` holds
    split,     // warps that disagree on `condition` and `also`
    targets,   // two counters: warps that disagree on `target`, and their targets beyond the first
    dispatch,  // leads virtual calls to the twin, and counts the threads that it could not
    access,    // the counters in `access_counter`, for the threads of `access` in its space
  };

  Kind kind = Kind::block;
  CounterIndex counter = 0;
  Predicate condition;
  bool uniform = false;  // `condition` is a uniform predicate
  Predicate also;
  Register target = 0;
  // It would count the same before any step of its block from the one to the other.
  std::size_t earliest = 0;
  std::size_t latest = 0;
  Access access;
  bool marks_writes = false;  // an access probe also records its bytes in the write map
};

// An access probe's counters, as steps from its first.
namespace access_counter {
inline constexpr CounterIndex requests = 0;
inline constexpr CounterIndex addresses = 1;  // different ones, in each request
inline constexpr CounterIndex units = 2;      // sectors, or wavefronts of shared memory
inline constexpr CounterIndex fewest = 3;     // how many of those could have been enough
inline constexpr CounterIndex strays = 4;     // threads that wrote to a page that has no marks
}  // namespace access_counter

// What is counted besides instructions.
struct ProbeOptions {
  bool accesses = false;
  bool writes = false;  // which bytes of global memory are written; it needs `accesses`
};

// How many of a block's threads have an instruction's guard true.
struct GuardCount {
  enum class Source : std::uint8_t { nothing, lanes, block };

  Source source = Source::nothing;
  CounterIndex counter = 0;
  bool rest = true;  // not those of the source, but the others
};

struct InstructionPlan {
  std::vector<Probe> before;
  std::vector<Probe> after;
  CounterIndex block = 0;
  GuardCount share;
};

// Warps add to one of many copies of the counters, so that they seldom queue for the same address.
struct CounterLayout {
  CounterIndex counters = 0;

  [[nodiscard]] std::size_t copy_bytes() const;
  [[nodiscard]] unsigned copy_bits() const;  // there are 2 to the power of this
  [[nodiscard]] std::size_t bytes() const { return copy_bytes() << copy_bits(); }
};

struct ProbePlan {
  Program program;
  ProbeOptions options;
  std::vector<std::vector<InstructionPlan>> functions;  // in step with the program's
  CounterLayout layout;

  // Of the memory that a twin needs: its counters, and then the write map's table if it has one.
  [[nodiscard]] std::size_t memory_bytes() const {
    return layout.bytes() + (options.writes ? write_map::table_bytes : 0);
  }
};

ProbePlan plan_probes(Program program, ProbeOptions options = {});

// Moves probes together, for when each group of them costs a saving and restoring of registers.
// That also waits for every predicate, without which a probe could not leave its instruction.
ProbePlan gather_probes(ProbePlan plan);

}  // namespace warpmeter::sass

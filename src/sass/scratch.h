// Allocates the scratch registers, predicates and scoreboard that probes use.
#pragma once

#include <set>

#include "sass/plan.h"

namespace warpmeter::sass {

// A kernel can have this many registers at any occupancy, and setmaxnreg cannot go lower.
inline constexpr unsigned min_registers = 24;

struct ScratchRegisters {
  // Every probe uses four register pairs (see Emitter), and an access probe three more.
  static constexpr std::size_t basic_pairs = 4;
  static constexpr std::size_t access_pairs = 7;
  // Before Volta, two more hold the temporaries of instructions that have to be emulated.
  static constexpr std::size_t maxwell_pairs = 2;
  static constexpr std::size_t saved_predicates_pair = 3;
  static constexpr std::size_t most_predicates = 3;

  std::vector<Register> pairs;      // the even register of each pair
  std::size_t temporary_pairs = 0;  // how many of the last of those are for emulation
  // Whether the registers belong to the program. Each group of probes then spills them below the
  // stack pointer, and restores them afterwards.
  bool borrowed = false;
  // Whether the registers belong to the program, and probes run only where they are dead.
  bool dead = false;
  // Whether those that hold the counters' address and the number 1 keep them until the warp exits.
  bool keeps_constants = false;
  // The second register of `trace_state`, unless local memory needs it. Probes save each lane's
  // predecessor there.
  std::optional<Register> predecessor;
  // Every probe uses the first. With more, an access probe can make its comparisons at once.
  std::vector<Predicate> predicates;
  bool predicates_borrowed = false;  // the program uses them too, so probes save and restore them
  unsigned scoreboard = 0;
  unsigned register_scoreboards = 0;  // a mask of the scoreboards that may protect a register
  unsigned registers = 0;             // the instrumented kernel's register count
  // The opcodes that write their results with a variable latency.
  std::set<const Opcode*> variable_latency_writers;
  // The operations (an opcode in one operand form) that have a read scoreboard somewhere.
  std::set<unsigned> late_readers;

  [[nodiscard]] bool uses_program_registers() const { return borrowed || dead; }
  // Two indices may give the same predicate, so a probe must be right if they all do.
  [[nodiscard]] Predicate predicate(std::size_t index) const {
    return predicates.at(index % predicates.size());
  }
  // The register in which probes save the predicates that they borrow. If they borrow none, access
  // probes find the lane's number there.
  [[nodiscard]] Register saved_predicates() const { return pairs.at(saved_predicates_pair) + 1; }
  [[nodiscard]] std::optional<Register> lane_id() const {
    return predicates_borrowed ? std::nullopt : std::optional(saved_predicates());
  }
  // The pair in which trace probes keep values from one access to the next, if they have one.
  [[nodiscard]] std::optional<Register> trace_state() const {
    return pairs.size() - temporary_pairs > access_pairs ? std::optional(pairs.back())
                                                         : std::nullopt;
  }
  [[nodiscard]] std::span<const Register> temporaries() const {
    return std::span(pairs).last(temporary_pairs);
  }
  [[nodiscard]] unsigned stack_bytes() const { return 8 * static_cast<unsigned>(pairs.size()); }
};

// Allocates unused registers above the program's, which is much faster than borrowing. Returns
// nothing if the kernel cannot have that many, or if no predicate is safe to use. A kernel that
// may launch others gets none, since more registers might not fit the shapes of those launches.
std::optional<ScratchRegisters> spare_scratch(const ProbePlan& plan);

// Borrows registers from the program. Throws Error if too few are safe to borrow, or if there is no
// stack to spill them to.
ScratchRegisters borrowed_scratch(const ProbePlan& plan);

// For residency probes, which leave the kernel's occupancy as it is.
ScratchRegisters dead_scratch(const ProbePlan& plan);

// The most registers per thread with which `blocks` thread blocks still fit on one SM.
unsigned register_limit(const Architecture& architecture, std::uint64_t threads_per_block,
                        std::uint64_t blocks);

}  // namespace warpmeter::sass

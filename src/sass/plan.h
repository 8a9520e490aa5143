// Plans the instrumentation: which probes a program needs, where they go, and how each
// instruction's counts are derived from the probes' counters.
#pragma once

#include <utility>

#include "sass/address_trace.h"
#include "sass/bulk_copy.h"
#include "sass/flow_graph.h"
#include "sass/residency.h"
#include "sass/write_map.h"

namespace warpmeter::sass {

// The index of one of the probes' 64-bit counters.
using CounterIndex = std::uint32_t;

// A short sequence of inserted instructions that adds to counters in global memory.
struct Probe {
  enum class Kind : std::uint8_t {
    set_up,      // no counter: initialises the scratch registers for the other probes
    block,       // two counters: warps that enter a basic block, and their inactive lanes
    edge,        // the counters of `edge_counter`, for threads whose `condition` is true
    lanes,       // threads whose `condition` is true
    divergence,  // warps whose lanes disagree on `condition && second_condition`
    targets,     // two counters: warps that diverge on `target`, and their extra targets
    dispatch,    // redirects virtual calls to instrumented code; counts threads it misses
    access,      // those of `global_counter` or `access_counter`, for threads in its space
    writes,      // marks an access's bytes in the write map, and adds to its `unmapped_writes`
    bulk_copy,   // the counters of `bulk_counter`; it also writes to the address trace
    warp_entry,  // no counter: notes in the residency table that a warp has started
    warp_exit,   // no counter: notes there that the threads whose `condition` is true exit
  };

  // A probe of global memory compares each lane with the participant before it. The unguarded ones
  // of a basic block have the same lanes, so the first can save who that is for the others.
  enum class Predecessors : std::uint8_t { found, saved, reused };

  Kind kind = Kind::block;
  CounterIndex counter = 0;  // the first of its counters
  Predicate condition;
  bool uniform = false;                    // `condition` is a uniform predicate
  bool is_rare = false;                    // few warps are expected to go the edge's way
  Predicate second_condition;              // a branch's predicate operand
  std::optional<unsigned> condition_code;  // or its test of the condition code, before Volta
  Register target = 0;                     // an indirect branch's target register
  // The probe may go before any instruction from `earliest` to `latest`; the count is the same.
  std::size_t earliest = 0;
  std::size_t latest = 0;
  Access access;
  // The first counters of the probes that count this access's addresses, and its sectors or
  // wavefronts. An earlier access with the same operands may stand for it in either.
  CounterIndex address_counters = 0;
  CounterIndex unit_counters = 0;
  bool tracks_writes = false;  // the access also has a probe of the kind `writes`
  bool traces = false;         // the access probe also writes to the address trace
  // The access probe also counts the threads whose `condition` is true, in place of a lanes probe.
  std::optional<CounterIndex> lanes_counter;
  // If this is set, the access's requests and lanes are those of its basic block, and it counts
  // only how it falls short of one address for each. The counter has the sectors that the block's
  // inactive lanes spare an access of this width, and one of the probes that share it adds to it.
  std::optional<CounterIndex> inactive_sectors;
  bool counts_inactive_sectors = false;
  Predecessors predecessors = Predecessors::found;
  // The later accesses of the basic block with the same operands. This probe measures them too.
  std::vector<Probe> followers;
  BulkCopy bulk_copy;

  [[nodiscard]] bool counts_addresses() const { return address_counters == counter; }
  [[nodiscard]] bool counts_units() const { return unit_counters == counter; }
};

// An edge probe's counters, as offsets from `Probe::counter`. The first two are as a block probe's.
namespace edge_counter {
inline constexpr CounterIndex warps = 0;
inline constexpr CounterIndex other_lanes = 1;  // of those warps: inactive, or going the other way
inline constexpr CounterIndex splits = 2;
inline constexpr CounterIndex count = 3;
}  // namespace edge_counter

namespace bulk_counter {
inline constexpr CounterIndex copies = 0;
inline constexpr CounterIndex bytes = 1;
inline constexpr CounterIndex count = 2;
}  // namespace bulk_counter

// The counters of a probe of global memory, as offsets from `Probe::counter`.
namespace global_counter {
inline constexpr CounterIndex extra_sectors = 0;  // those after each request's first
inline constexpr CounterIndex requests = 1;       // other than broadcasts
// These two say by how much the distinct addresses of those requests fall short of 32 each, and how
// many fewer sectors they would ideally take for that.
inline constexpr CounterIndex missing_addresses = 2;
inline constexpr CounterIndex spared_sectors = 3;
inline constexpr CounterIndex broadcasts = 4;       // requests to one address, other than atomics
inline constexpr CounterIndex unmapped_writes = 5;  // runs of bytes in a page with no bitmap
// For the requests that have a sampled line: their sectors, and their passes through L1's banks.
// Sectors at the same position in their lines cannot share a pass.
inline constexpr CounterIndex sampled_sectors = 6;
inline constexpr CounterIndex sampled_passes = 7;
}  // namespace global_counter

// The counters of a probe of shared or local memory.
namespace access_counter {
inline constexpr CounterIndex requests = 0;
inline constexpr CounterIndex addresses = 1;  // distinct addresses, summed over requests
inline constexpr CounterIndex units = 2;      // sectors, or wavefronts of shared memory
inline constexpr CounterIndex fewest = 3;     // the ideal number of those
// The four counters above leave out the following two kinds of request. In the first, all 32 lanes
// access consecutive elements, or words in consecutive banks. In the second, all have one address.
inline constexpr CounterIndex contiguous = 4;
inline constexpr CounterIndex broadcasts = 5;
inline constexpr CounterIndex extra_wavefronts = 6;  // those after each broadcast's first
inline constexpr CounterIndex count = 7;
}  // namespace access_counter

// What is measured in addition to instruction counts.
struct ProbeOptions {
  bool accesses = false;   // the requests, sectors and wavefronts of each memory access
  bool writes = false;     // which bytes of global memory are written; requires `accesses`
  bool trace = false;      // a sample of the global and local addresses; requires `accesses`
  bool residency = false;  // when warps start and exit; nothing else is then measured or counted
};

// The threads for which an instruction's guard predicate is true.
struct GuardCount {
  Count counted = CountEquations::zero;
  bool complement = true;  // they are the basic block's threads, less those counted
};

struct InstructionPlan {
  std::vector<Probe> before;
  std::vector<Probe> after;
  Passage block;  // its basic block's
  GuardCount guard_count;
  Count splits = CountEquations::zero;  // of a direct branch
  // One for each memory space that it may access. The probes in `before`, here or earlier in the
  // basic block, measure them.
  std::vector<Probe> accesses;
};

// A count that a probe measures.
struct Reading {
  Count count = CountEquations::zero;
  CounterIndex counter = 0;
  bool is_threads = false;  // the counter has warps, and the next has the lanes to take off them
};

// The counters are replicated, and each warp adds to one copy, so that the atomics seldom contend
// for an address.
struct CounterLayout {
  CounterIndex counters = 0;

  // Returns the first of `count` new counters.
  CounterIndex allocate(CounterIndex count) { return std::exchange(counters, counters + count); }
  [[nodiscard]] std::size_t copy_bytes() const;
  [[nodiscard]] unsigned copy_bits() const;  // log2 of the number of copies
  [[nodiscard]] std::size_t bytes() const { return copy_bytes() << copy_bits(); }
};

struct ProbePlan {
  Program program;
  ProbeOptions options;
  std::vector<std::vector<InstructionPlan>> functions;  // parallel to `program.functions`
  CounterLayout layout;
  std::vector<Reading> readings;
  CountEquations equations;
  // This counter holds a recent position of the address trace. Probes find the sampling period from
  // their own copy of it, since reading a cursor would make the SMs queue for it.
  CounterIndex trace_position = 0;

  // The probes' GPU memory holds the counters, any address trace, and any write map's page table,
  // in that order. For residency probes, it holds only the residency table.
  [[nodiscard]] std::size_t trace_offset() const { return layout.bytes(); }
  [[nodiscard]] std::size_t records_offset() const {
    return options.trace ? trace_offset() + address_trace::cursors_bytes : result_bytes();
  }
  // The size of the part that the host reads after a launch.
  [[nodiscard]] std::size_t result_bytes() const {
    if (options.residency) return residency::table_bytes;
    return trace_offset() + (options.trace ? address_trace::memory_bytes : 0);
  }
  [[nodiscard]] std::size_t write_map_offset() const { return result_bytes(); }
  [[nodiscard]] std::size_t memory_bytes() const {
    return write_map_offset() + (options.writes ? write_map::table_bytes : 0);
  }
};

// Both throw Error if the program cannot be instrumented. Before Volta, there are no residency
// probes. There, and for a kernel that may launch others, `writes` and `trace` are always false.
ProbePlan plan_probes(Program program, ProbeOptions options = {});
ProbePlan plan_residency_probes(Program program);

// Moves probes into as few groups as possible. Use it only with borrowed registers, where each
// group costs a save and a restore. The save also waits for every pending predicate, which is what
// makes it safe to move a probe away from its instruction.
ProbePlan group_probes(ProbePlan plan);

}  // namespace warpmeter::sass

// Derives each instruction's counts from the probes' counters of one launch.
#pragma once

#include "sass/plan.h"

namespace warpmeter::sass {

// How often one instruction ran.
struct ExecutionCounts {
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;          // active threads
  std::uint64_t enabled_threads = 0;  // active threads whose guard predicate was true
  std::uint64_t tensor_operations = 0;
  std::uint64_t split_branches = 0;  // executions in which the warp diverged
  std::uint64_t extra_targets = 0;   // the distinct targets of those, beyond the first

  bool operator==(const ExecutionCounts&) const = default;
};

// One instruction's traffic to one memory space.
struct MemoryTraffic {
  Space space = Space::global;
  Action action = Action::load;
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;   // distinct bytes, summed over requests
  std::uint64_t units = 0;   // sectors, or wavefronts of shared memory
  std::uint64_t fewest = 0;  // the ideal number of sectors or wavefronts

  bool operator==(const MemoryTraffic&) const = default;
};

// What else the performance model needs to know about a MemoryTraffic.
struct TrafficSite {
  const Probe* probe = nullptr;       // points into the plan
  std::uint64_t sampled_sectors = 0;  // see access_counter
  std::uint64_t sampled_passes = 0;
};

// What one instruction had the TMA copy to or from global memory.
struct BulkTraffic {
  const Probe* probe = nullptr;  // points into the plan
  std::uint64_t copies = 0;
  std::uint64_t bytes = 0;
};

// An instruction that ran at least once.
struct ExecutedInstruction {
  const Function* function = nullptr;
  std::size_t instruction_index = 0;  // in `function`
  // A tensor instruction's input type, or "constant" for an HFMA2 that only loads a constant.
  std::string_view input;
  ExecutionCounts executions;
  std::vector<MemoryTraffic> traffic;
  std::vector<TrafficSite> sites;  // parallel to `traffic`
  std::optional<BulkTraffic> bulk_traffic;

  [[nodiscard]] const ProgramInstruction& instruction() const {
    return function->instructions[instruction_index];
  }
};

struct InstructionCounts {
  std::vector<ExecutedInstruction> instructions;  // these point into the plan
  std::uint64_t entered_threads = 0;              // threads that entered the kernel
  bool ran_uninstrumented_code = false;           // some threads called code that has no probes
  bool has_unmapped_writes = false;               // to a page with no bitmap in the write map
  address_trace::Trace trace;                     // empty until it is set from `trace_of`
};

// `memory` holds the plan's `result_bytes`, as the launch left them. Throws Error if they
// cannot be those of a complete launch.
InstructionCounts derive_counts(const ProbePlan& plan, std::span<const std::uint64_t> memory);
// This is apart, since merging the stripes takes long, and a replay need not wait for it.
address_trace::Trace trace_of(const ProbePlan& plan, std::span<const std::uint64_t> memory);

}  // namespace warpmeter::sass

// From the counters of one launch to what its instructions did.
#pragma once

#include "sass/plan.h"

namespace warpmeter::sass {

struct Executions {
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;
  std::uint64_t enabled_threads = 0;  // those whose guard was true
  std::uint64_t tensor_operations = 0;
  std::uint64_t split_branches = 0;  // executions in which a warp went more than one way
  std::uint64_t extra_targets = 0;   // their ways beyond the first

  bool operator==(const Executions&) const = default;
};

// What an instruction asked of one space.
struct Traffic {
  Space space = Space::global;
  Action action = Action::load;
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;   // each counted once in a request, however many threads want it
  std::uint64_t units = 0;   // sectors, or wavefronts of shared memory
  std::uint64_t fewest = 0;  // how many of those could have been enough

  bool operator==(const Traffic&) const = default;
};

// An instruction that ran.
struct ExecutedInstruction {
  const Function* function = nullptr;
  std::size_t step = 0;
  std::string_view
      input;  // a tensor instruction's type, or "constant" for an HFMA2 that only loads one
  Executions executions;
  std::vector<Traffic> traffic;
};

struct InstructionCounts {
  std::vector<ExecutedInstruction> sites;  // they point into the plan
  std::uint64_t entered_threads = 0;
  bool escaped = false;            // code without probes ran as well
  std::uint64_t stray_writes = 0;  // by threads, to pages that the write map has no marks for
};

// `memory` is all the copies of the counters, as the launch left them.
InstructionCounts tally(const ProbePlan& plan, std::span<const std::uint64_t> memory);

}  // namespace warpmeter::sass

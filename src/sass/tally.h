// From the counters of one launch to what its instructions did.
#pragma once

#include "sass/plan.h"

namespace warpmeter::sass {

struct Executions {
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;
  std::uint64_t enabled_threads = 0;  // those whose guard was true
  std::uint64_t tensor_operations = 0;

  bool operator==(const Executions&) const = default;
};

struct Tally {
  // By opcode and, for a tensor instruction, the type of its input. Only those that ran.
  std::map<std::pair<std::string_view, std::string_view>, Executions> opcodes;
  std::uint64_t entered_threads = 0;
  std::uint64_t split_branches = 0;  // executions in which a warp went more than one way
  std::uint64_t extra_targets = 0;   // their ways beyond the first
  bool escaped = false;              // code without probes ran as well
};

// `memory` is all the copies of the counters, as the launch left them.
Tally tally(const Plan& plan, std::span<const std::uint64_t> memory);

}  // namespace warpmeter::sass

// The records that say what a kernel's instructions did. context.h explains `fields`.
#pragma once

#include "model/context.h"

namespace warpmeter {

// A launch that was chosen for counting, whether or not that could be done.
struct CountedLaunch {
  static constexpr std::string_view table = "counted_launches";
  Id<CountedLaunch> id;
  Nanos time{};
  ProcessId process;
  std::uint32_t correlation = 0;
  ShapeId shape;
  std::string problem;               // why it has no counts; empty if it has
  bool lower_bound = false;          // it also ran code that was not counted
  std::uint64_t split_branches = 0;  // executions in which a warp went more than one way
  std::uint64_t extra_targets = 0;   // their ways beyond the first
  std::uint32_t opcode_rows = 0;     // so that a loss of some is noticed

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("time", self.time);
    visit("process", self.process);
    visit("correlation", self.correlation);
    visit("shape", self.shape);
    visit("problem", self.problem);
    visit("lower_bound", self.lower_bound);
    visit("split_branches", self.split_branches);
    visit("extra_targets", self.extra_targets);
    visit("opcode_rows", self.opcode_rows);
  }
};

// How often one opcode ran in one launch.
struct OpcodeCount {
  static constexpr std::string_view table = "opcode_counts";
  Id<CountedLaunch> launch;
  StringId opcode;
  StringId input;  // of a tensor instruction: "fp16", "int8", ...
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;
  std::uint64_t enabled_threads = 0;  // those whose guard was true
  std::uint64_t tensor_operations = 0;

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("opcode", self.opcode);
    visit("input", self.input);
    visit("warps", self.warps);
    visit("threads", self.threads);
    visit("enabled_threads", self.enabled_threads);
    visit("tensor_operations", self.tensor_operations);
  }
};

}  // namespace warpmeter

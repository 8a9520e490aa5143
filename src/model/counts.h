// The records that say what a kernel's instructions did. context.h explains `fields`.
#pragma once

#include "model/context.h"

namespace warpmeter {

// Where instructions came from: a line of source, or failing that an offset in a function.
struct SourceLocation {
  static constexpr std::string_view table = "places";
  Id<SourceLocation> id;
  StringId file;
  std::uint32_t line = 0;
  Id<SourceLocation> caller;  // the line at which this one was inlined
  StringId function;
  std::optional<std::uint32_t> offset;

  auto operator<=>(const SourceLocation&) const = default;

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("file", self.file);
    visit("line", self.line);
    visit("caller", self.caller);
    visit("function", self.function);
    visit("offset", self.offset);
  }
};

struct SourceLine {
  static constexpr std::string_view table = "source_lines";
  StringId file;
  std::uint32_t line = 0;
  std::string text;

  static void fields(auto& self, auto&& visit) {
    visit("file", self.file);
    visit("line", self.line);
    visit("text", self.text);
  }
};

// A launch that was chosen for counting, whether or not that could be done.
struct CountedLaunch {
  static constexpr std::string_view table = "counted_launches";
  Id<CountedLaunch> id;
  Instant time{};
  ProcessId process;
  std::uint32_t correlation = 0;
  ShapeId shape;
  std::string problem;                       // why it has no counts; empty if it has
  bool lower_bound = false;                  // it also ran code that was not counted
  std::uint64_t split_branches = 0;          // executions in which a warp went more than one way
  std::uint64_t extra_targets = 0;           // their ways beyond the first
  std::uint32_t opcode_rows = 0;             // so that a loss of some is noticed
  std::optional<std::uint32_t> access_rows;  // none if its accesses were not looked at
  std::string rerun_problem;                 // why it was not run again, if that was wanted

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
    visit("access_rows", self.access_rows);
    visit("rerun_problem", self.rerun_problem);
  }
};

// How often one opcode ran at one place in one launch.
struct OpcodeCount {
  static constexpr std::string_view table = "opcode_counts";
  Id<CountedLaunch> launch;
  StringId opcode;
  StringId input;  // of a tensor instruction: "fp16", "int8", ...; or of an HFMA2: "constant"
  std::uint64_t warps = 0;
  std::uint64_t threads = 0;
  std::uint64_t enabled_threads = 0;  // those whose guard was true
  std::uint64_t tensor_operations = 0;
  Id<SourceLocation> place;
  std::uint64_t split_branches = 0;  // its part of the launch's
  std::uint64_t extra_targets = 0;

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("opcode", self.opcode);
    visit("input", self.input);
    visit("warps", self.warps);
    visit("threads", self.threads);
    visit("enabled_threads", self.enabled_threads);
    visit("tensor_operations", self.tensor_operations);
    visit("place", self.place);
    visit("split_branches", self.split_branches);
    visit("extra_targets", self.extra_targets);
  }
};

// What one kind of access at one place asked of memory in one launch.
struct AccessCount {
  static constexpr std::string_view table = "access_counts";
  Id<CountedLaunch> launch;
  Id<SourceLocation> place;
  StringId space;   // "global", "local" or "shared"
  StringId action;  // "load", "store", "atomic" or "reduction"
  bool spill = false;
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;   // each counted once in a request, however many threads want it
  std::uint64_t units = 0;   // sectors, or wavefronts of shared memory
  std::uint64_t fewest = 0;  // how many of those could have been enough

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("place", self.place);
    visit("space", self.space);
    visit("action", self.action);
    visit("spill", self.spill);
    visit("requests", self.requests);
    visit("bytes", self.bytes);
    visit("units", self.units);
    visit("fewest", self.fewest);
  }
};

// How long a counted launch took when it was undone, and run again without probes.
struct Rerun {
  static constexpr std::string_view table = "reruns";
  ProcessId process;
  std::uint32_t correlation = 0;
  Duration duration{};

  static void fields(auto& self, auto&& visit) {
    visit("process", self.process);
    visit("correlation", self.correlation);
    visit("duration", self.duration);
  }
};

}  // namespace warpmeter

// ncu's and nvprof's ways of choosing launches, as options of `warpmeter run`.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat {

// A pattern of ours that matches this name alone.
std::string exact_pattern(std::string_view name);
// Theirs are Perl's, and ours POSIX's.
std::string posix_pattern(std::string_view pattern);

// Their --replay-mode.
void pass_replay_mode(CommandLine& line);

struct LaunchFilter {
  std::string pattern;
  std::string skip;
  std::string count = "all";  // empty for the first of each kernel and shape

  // From "CONTEXT:STREAM:NAME:INVOCATION", where NAME goes through `to_pattern`.
  void read_path(CommandLine& line, std::string_view flag,
                 std::string (*to_pattern)(std::string_view));
  void pass_to(CommandLine& line) const;
};

}  // namespace warpmeter::compat

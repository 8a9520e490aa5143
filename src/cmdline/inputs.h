// The input files of a command, and the options that filter their events.
#pragma once

#include "analysis/timeline/filter.h"
#include "cmdline/options.h"

namespace warpmeter::cmdline {

class Inputs {
 public:
  // The sentence for a command's help that lists the kinds of input file.
  static std::string file_help();

  Inputs() = default;
  // Adds --filter-time and --filter-nvtx to `options`.
  explicit Inputs(Options& options);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  // Opens the files as one profile, with their clocks aligned and the filter applied.
  [[nodiscard]] report::Profile open(const Words& files) const;
  // Returns the arguments that would give another command the same input.
  [[nodiscard]] Words arguments_for(Words files) const;

 private:
  Words filter_arguments_;
  std::optional<Interval> time_;
  std::optional<analysis::RangeFilter> range_;
};

// Throws UsageError if `output` is the same file as one of `inputs`.
void check_not_an_input(const Words& inputs, const Path& output);

}  // namespace warpmeter::cmdline

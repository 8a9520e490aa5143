// The files that a command reads, and the options that narrow them.
#pragma once

#include "analysis/timeline/filter.h"
#include "cmdline/options.h"

namespace warpmeter::cmdline {

inline constexpr const char* about_files =
    " FILE is a report, a capture or a folder of them, an nsys export, an nvprof database, a "
    "Chrome "
    "trace, or ncu's or nvprof's CSV.";

class Inputs {
 public:
  // Adds --filter-time and --filter-nvtx.
  explicit Inputs(Options& options);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  // As one profile, on one clock.
  [[nodiscard]] report::Profile open(const Words& files) const;

 private:
  std::optional<Interval> time_;
  std::optional<analysis::RangeFilter> range_;
};

// Throws if `output` is one of the files.
void refuse_to_replace(const Words& files, const Path& output);

}  // namespace warpmeter::cmdline

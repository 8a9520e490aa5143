// The rules: what each is called, and what it says to try. Each finder lives in the file named.
#pragma once

#include <span>

#include "analysis/advice/activity.h"
#include "analysis/timeline/time_series.h"

namespace warpmeter::advice {

struct Rule {
  std::string_view id;
  std::string_view next_step;
};

std::span<const Rule> all_rules();

// gaps.cpp: every moment of the steady state when the GPU had nothing to do goes to one cause.
void explain_gaps(const Profile& profile, const Activity& activity, Findings& findings);

// copies.cpp
void find_slow_copies(const Activity& activity, Findings& findings);

// overlap.cpp: work that had the GPU to itself, and need not have.
void find_lone_work(const Profile& profile, const Activity& activity, Findings& findings);

// clocks.cpp. `clocks` are those of the process's GPUs.
using Clocks = std::vector<analysis::TimeSeries>;
std::map<ProcessId, Clocks> read_clocks(const Profile& profile);
void find_throttling(const Profile& profile, const Activity& activity, const Clocks& clocks,
                     Findings& findings);

// kernels.cpp: what the metrics of a kernel say. These need no timeline.
Findings judge_kernels(const Profile& profile);

// A kernel's name at a length that suits a sentence.
std::string kernel_title(const Profile& profile, ShapeId shape);

}  // namespace warpmeter::advice

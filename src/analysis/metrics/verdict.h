// Why a launch takes as long as it does, in a few plain sentences.
#pragma once

#include "analysis/metrics/kernel_analysis.h"
#include "analysis/table.h"

namespace warpmeter::analysis {

struct Point {
  std::string_view topic;  // for a fault, the id of its rule in `advise`
  std::string text;        // printable
  double saving = 0;       // the share of the launch's time that mending it could save, at most
};

// Where it stands, its faults from the worst down, and then what could not be seen.
std::vector<Point> verdict_on(const report::Profile& profile, const KernelAnalysis& launch);

// "reads 32 sectors a request where 4 would do"
std::string describe_access(const LaunchCounts::Access& access);

Table kernel_verdicts(const report::Profile& profile);

}  // namespace warpmeter::analysis

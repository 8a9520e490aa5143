// Everything that the summary of a run shows.
#pragma once

#include "analysis/timeline/gpu_utilization.h"
#include "analysis/timeline/ranges.h"

namespace warpmeter::analysis {

// Range names point into the profile, which must outlive the overview.
struct Overview {
  std::vector<Run> runs;
  std::vector<RunEnd> ends;  // lacks those of a program that was still running
  // From the first window's start to the last one's end, if all have closed.
  std::optional<Interval> recorded;
  std::size_t cuda_processes = 0;
  std::vector<GpuUtilization> gpus;
  std::vector<Total> kernels;
  std::vector<TransferTotal> transfers;
  std::vector<Total> calls;
  std::vector<RangeTotal> ranges;
  std::vector<Projection> projections;
};

Overview overview_of(const Profile& profile);

}  // namespace warpmeter::analysis

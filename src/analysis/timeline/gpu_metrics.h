// Sampled figures, summed up over the run and over each NVTX range.
#pragma once

#include "analysis/table.h"
#include "analysis/timeline/time_series.h"

namespace warpmeter::analysis {

struct GpuMetricSummary {
  Series series;
  std::string range;   // empty for the time from the first GPU work to the last
  Duration covered{};  // by samples; with none, the three below mean nothing
  double mean = 0;
  double least = 0;
  double most = 0;
};

std::vector<GpuMetricSummary> summarize_gpu_metrics(const report::Profile& profile, bool by_range);

Table gpu_metrics(const report::Profile& profile);

}  // namespace warpmeter::analysis

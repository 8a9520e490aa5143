// Summarises each GPU metric's time series over the whole run and over each NVTX range.
#pragma once

#include "analysis/table.h"
#include "analysis/timeline/time_series.h"

namespace warpmeter::analysis {

struct GpuMetricSummary {
  Series series;
  std::string range;   // empty for the time from the first GPU work to the last
  Duration covered{};  // the time that has samples; if it is 0, the values below are invalid
  double mean = 0;     // weighted by time
  double min = 0;
  double max = 0;
};

std::vector<GpuMetricSummary> summarize_gpu_metrics(const report::Profile& profile, bool by_range);

Table gpu_metrics(const report::Profile& profile);

}  // namespace warpmeter::analysis

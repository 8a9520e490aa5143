// Reads the time series of GPU metrics. Where a metric could not be sampled but the trace implies
// it (GPU busy time and PCIe traffic), its series is derived from the trace.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

struct TimeSeries {
  Series series;
  std::vector<std::pair<Instant, double>> samples;  // by time; each is valid until the next
};

// A series that warpmeter sampled belongs to no process, so it is assigned to the first process
// that used its GPU. A series may have no samples.
std::vector<TimeSeries> read_time_series(const report::Profile& profile);

}  // namespace warpmeter::analysis

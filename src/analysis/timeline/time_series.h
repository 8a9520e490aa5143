// Figures over time: those that were sampled, and those that the trace gives in their place.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

struct TimeSeries {
  Series series;
  std::vector<std::pair<Instant, double>> samples;  // in order; each holds until the next
};

// warpmeter's own series are given to the first process that used their GPU. Some may be empty.
std::vector<TimeSeries> read_time_series(const report::Profile& profile);

}  // namespace warpmeter::analysis

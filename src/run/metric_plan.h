// Decides where each requested kernel metric comes from: hardware counters or probes.
#pragma once

#include "analysis/metrics/requests.h"
#include "capture/settings.h"

namespace warpmeter::run {

// The value of --counters.
enum class CounterMode : std::uint8_t {
  automatic,  // Hardware counters give what probes cannot, and probes are the fallback.
  hardware,   // Hardware counters give all that they can, and there is no fallback.
  software,   // Hardware counters are never used.
};

// Sets the fields of `settings` that tell the collector what to gather for a selected launch. In
// software mode, the caller must already have removed the requests that need hardware counters.
void plan_metric_collection(const analysis::MetricRequests& requests, CounterMode mode,
                            capture::Settings& settings);

}  // namespace warpmeter::run

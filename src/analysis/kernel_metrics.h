// The metrics that a user asks for, and their values for each launch.
#pragma once

#include "analysis/metrics.h"

namespace warpmeter::analysis {

struct Request {
  std::string spelling;  // the user's
  const Metric* metric = nullptr;
};
using Requests = std::vector<Request>;

// Names and sets, between commas. Throws UsageError, with the nearest name, for any other word.
Requests parse_metrics(std::string_view list);

// Those that the runs were started with.
Requests requested_metrics(const report::Profile& profile);

// A single missing one if the launch was not counted.
Figures figures_of(const Metric& metric, const Counted& launch);

Table kernel_metrics(const report::Profile& profile, const Requests& requests);

}  // namespace warpmeter::analysis

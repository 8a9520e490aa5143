// Prints the source lines of each counted launch, costliest first.
#pragma once

#include "analysis/metrics/requests.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

void write_source(const Terminal& out, const report::Profile& profile,
                  const analysis::MetricRequests& requests);

}  // namespace warpmeter::terminal

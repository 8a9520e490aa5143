// Kernel metrics for a person to read: a heading for each launch, and its figures under it.
#pragma once

#include "analysis/metrics/kernel_metrics.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Every launch, with every figure.
void write_metrics(const Terminal& out, const report::Profile& profile,
                   const analysis::MetricRequests& requests);

// The summary's section: the launches that did most, as far as a screen goes.
void write_top_metrics(const Terminal& out, const report::Profile& profile);

// "  name <<<grid, block>>>  launch 3"
void write_launch_title(const Terminal& out, const report::Profile& profile, const Shape& kernel,
                        std::size_t number, bool in_part);

}  // namespace warpmeter::terminal

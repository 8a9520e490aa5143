// Prints the summary's section on GPU metrics.
#pragma once

#include "report/profile.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Prints nothing unless `run --gpu-metrics` sampled some.
void write_gpu_metrics(const Terminal& out, const report::Profile& profile);

}  // namespace warpmeter::terminal

// Runs a program under the collector, and writes its report.
#pragma once

#include <functional>

#include "report/profile.h"
#include "run/run_options.h"

namespace warpmeter::run {

// Prints the results of a run. If no report could be written, `report` is empty and `profile` is
// read from the captures.
using Presenter = std::function<void(report::Profile& profile, const Path& report)>;

// Returns the exit status for warpmeter. An exception from `present` does not change that status.
int supervise(RunOptions options, const Presenter& present);

}  // namespace warpmeter::run

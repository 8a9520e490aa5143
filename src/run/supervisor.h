// Runs a program under the collector, from its start to its report.
#pragma once

#include <functional>

#include "report/profile.h"
#include "run/run_options.h"

namespace warpmeter::run {

// `report` is empty if none could be written, and the profile is then that of the captures.
using Presenter = std::function<void(report::Profile& profile, const Path& report)>;

// Returns the exit status, which no failure of `present` changes.
int supervise(RunOptions options, const Presenter& present);

}  // namespace warpmeter::run

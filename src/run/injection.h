// Injects the collector into a program through the CUDA driver's and NVTX's injection variables.
#pragma once

#include "capture/settings.h"

namespace warpmeter::run {

// Both throw Error if the file is not in ../lib/warpmeter, relative to the executable's folder.
Path find_collector();
Path find_signal_witness();

// Returns the environment variables that load the collector and pass it the settings.
Environment injection_environment(const capture::Settings& settings, const Path& collector);

// Warns if the injection variables are already set for another tool, which will be displaced.
void warn_of_other_injections(const Path& collector);

}  // namespace warpmeter::run

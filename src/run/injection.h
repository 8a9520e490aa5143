// How the collector gets into a process.
#pragma once

#include "capture/settings.h"

namespace warpmeter::run {

// Throws Error if it is not where this program expects it.
Path find_collector();
Path find_signal_witness();

// The variables that load the collector and tell it what to do.
Environment injection(const capture::Settings& settings, const Path& collector);

// Says so if those variables will displace another tool's.
void warn_of_other_injections(const Path& collector);

}  // namespace warpmeter::run

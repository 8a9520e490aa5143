// Takes the time that probes spent recording accesses out of an address trace.
//
// A record takes an atomic and a load, so it holds its warp up for much longer than the access
// does. Accesses that follow each other at once are then far apart in the trace. And while few
// lines are sampled, a warp that is on one falls behind all the others, so that its line seems to
// be needed for several times too long. Both would make the caches seem too small.
#pragma once

#include "simulation/line_accesses.h"

namespace warpmeter::simulation {

// Corrects the accesses' times, and sorts them by those.
void remove_probe_delays(const TracedLaunch& launch, std::vector<LineAccess>& accesses);

}  // namespace warpmeter::simulation

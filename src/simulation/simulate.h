// The performance model as a whole: from a traced launch to the records that a report keeps.
#pragma once

#include "simulation/traced_launch.h"

namespace warpmeter::simulation {

struct SimulatedLaunch {
  std::vector<ModelledAccess> accesses;
  std::vector<LineTime> times;  // empty if the launch has no instructions
};

// Throws Error, with the reason, if the launch is not one that a GPU could have run.
SimulatedLaunch simulate(const TracedLaunch& launch);

}  // namespace warpmeter::simulation

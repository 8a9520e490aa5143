// CUPTI's callbacks. A process has one subscription, so it is taken only by a run that needs it.
#pragma once

#include "collector/window.h"
#include "nvidia/cupti.h"

namespace warpmeter::collector {

// Lets cudaProfilerStart and cudaProfilerStop, and the driver's pair, move the window.
// Throws CuptiError if the subscription is taken.
void follow_profiler_calls(const nvidia::Cupti& cupti, Window& window);

}  // namespace warpmeter::collector

// Finds a copy of CUPTI that can trace this process, or records why there is none.
#pragma once

#include "collector/activity/tracer.h"

namespace warpmeter::collector {

// Returns null if every copy of CUPTI failed. The tracer is attached, unless the process is
// dormant.
Tracer* start_tracer(const TracerContext& context);

}  // namespace warpmeter::collector

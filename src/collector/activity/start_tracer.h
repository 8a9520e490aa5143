// Finds a copy of CUPTI that can trace this process, or records why there is none.
#pragma once

#include "collector/activity/tracer.h"

namespace warpmeter::collector {

// Returns an attached tracer, or null if every copy of CUPTI failed. `filter` may be null.
Tracer* start_tracer(Recorder& recorder, const capture::Settings& settings, ActivityFilter* filter);

}  // namespace warpmeter::collector

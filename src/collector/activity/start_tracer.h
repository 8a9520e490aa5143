// Finds a CUPTI that will trace this process, or records why there is none.
#pragma once

#include "collector/activity/tracer.h"

namespace warpmeter::collector {

// Null if every copy failed.
Tracer* start_tracer(Recorder& recorder, const capture::Settings& settings);

}  // namespace warpmeter::collector

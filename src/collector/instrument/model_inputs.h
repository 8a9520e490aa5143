// Writes what the performance model needs of a counted launch to the capture.
#pragma once

#include "collector/instrument/kernels.h"
#include "collector/recorder.h"

namespace warpmeter::collector {

// `places` has the source location of each of the result's executed instructions. Call it under the
// recorder's lock, and only if the result is `modelled`.
void write_model_inputs(Recorder& recorder, const instrument::LaunchResult& result,
                        Id<CountedLaunch> launch, std::span<const Id<SourceLocation>> places);

}  // namespace warpmeter::collector

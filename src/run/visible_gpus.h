// Finds the architectures of the GPUs that the program will see. The collector needs them to choose
// a CUPTI, and cannot ask the driver, which loads it from inside cuInit.
#pragma once

#include "capture/settings.h"

namespace warpmeter::run {

// The result is empty if CUDA does not start. Starting it takes a while, so the result is cached
// until the machine reboots.
capture::Architectures visible_architectures();

}  // namespace warpmeter::run

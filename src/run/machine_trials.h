// Gathers the facts that `warpmeter doctor` diagnoses. This is in run/ rather than doctor/ because
// the tracing and counting trials run a kernel under the collector.
#pragma once

#include <cstdint>
#include <string>

#include "doctor/machine.h"

namespace warpmeter::run {

enum class TrialScope : std::uint8_t {
  cuda_only,  // Check only that CUDA initialises.
  all,        // Also try every capability of every GPU, and look for NVIDIA's profilers.
};

// If `root` is empty, reads this machine's files and runs the trials. Otherwise `root` is a bundle,
// or a folder that holds a machine's files, and no trials are run.
doctor::Machine examine_machine(const std::string& root, TrialScope scope);

}  // namespace warpmeter::run

// NVIDIA's own profilers: which are installed, and whether their versions suit the machine.
#pragma once

#include "doctor/machine.h"

namespace warpmeter::doctor {

// Finds nsys, ncu and nvprof on PATH, or else in their usual folders, and runs each with --version.
std::vector<Tool> find_tools();

// A cause id, and a sentence of evidence.
using Obstacle = std::pair<std::string_view, std::string>;

// Returns the reasons why a tool will fail on a GPU, other than access to the hardware counters.
// It runs nothing.
std::vector<Obstacle> obstacles_to(const Tool& tool, const TriedGpu& gpu, const Machine& machine);

}  // namespace warpmeter::doctor

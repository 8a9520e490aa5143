// The table of nvprof's flags, and their translation into options of `warpmeter run`.
#pragma once

#include "compat/nvprof/metrics.h"

namespace warpmeter::compat::nvprof {

CommandLine parse_command_line(const Words& arguments);

// Adds the options of `warpmeter run` to `line`.
void forward_to_run(CommandLine& line, const Metrics& metrics);

}  // namespace warpmeter::compat::nvprof

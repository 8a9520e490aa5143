// nvprof's command line.
#pragma once

#include "compat/nvprof/metrics.h"

namespace warpmeter::compat::nvprof {

CommandLine read_command_line(const Words& arguments);

// Adds the options of `warpmeter run`.
void pass_to_run(CommandLine& line, const Metrics& metrics);

}  // namespace warpmeter::compat::nvprof

// The records with which every report of a run begins.
#pragma once

#include "capture/format.h"
#include "run/run_options.h"

namespace warpmeter::run {

std::vector<capture::Record> describe_run(const RunOptions& options);

}  // namespace warpmeter::run

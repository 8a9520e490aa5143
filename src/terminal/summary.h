// Prints the summary: one screen that shows where the time went.
#pragma once

#include "analysis/timeline/overview.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

void write_summary(const Terminal& out, const analysis::Overview& overview);

}  // namespace warpmeter::terminal

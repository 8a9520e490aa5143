// What `warpmeter run` and `warpmeter nsys profile` print on standard error after the program ends.
#pragma once

#include "report/profile.h"

namespace warpmeter::run {

// Prints the full summary. A quiet run prints only the warnings. So does every rank but rank 0,
// because the ranks of a job share one terminal.
void print_run_summary(const report::Profile& profile, bool quiet);

// Prints the report's name and size, and the command that shows the rest of it.
void print_report_location(const Path& report);

}  // namespace warpmeter::run

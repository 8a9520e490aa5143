// What `warpmeter run` and `warpmeter nsys profile` print on standard error after the program ends.
#pragma once

#include "report/profile.h"
#include "run/capture_folder.h"

namespace warpmeter::run {

// Prints the full summary. A quiet run prints only the warnings. So does every rank but rank 0,
// because the ranks of a job share one terminal.
void print_run_summary(const report::Profile& profile, bool quiet);

// Prints the reports' names and sizes, and the command that shows the rest of them.
void print_report_locations(const std::vector<Path>& reports);

void print_fatal_signal(const RunEnd& end);

// Says how much of the recording is left in the captures, when no report could be written.
void print_what_remains(const CaptureFolder::RemainingCaptures& remains,
                        std::string_view failure = {});

}  // namespace warpmeter::run

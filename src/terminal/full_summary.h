// All that `warpmeter summary` prints and `warpmeter run` ends with: the timeline summary, GPU
// metrics, kernel metrics, the top advice and the notices.
#pragma once

#include "report/profile.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Set `on_this_machine` if the profile was just recorded here. The notices then include what the
// doctor finds in this machine's files.
void write_full_summary(const Terminal& out, const report::Profile& profile,
                        bool on_this_machine = false);

}  // namespace warpmeter::terminal

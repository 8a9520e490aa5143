// What a recording lacks, why, and what to do about it.
#pragma once

#include "report/profile.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

struct Warning {
  std::string cause;
  std::vector<std::string> lines;  // what it means, whom it struck, and the fix
};

// One for each cause, however many processes it struck.
std::vector<Warning> warnings_of(const report::Profile& profile);

// If it was just recorded `on_this_machine`, the doctor adds what the machine's files say.
void write_notices(const Terminal& out, const report::Profile& profile,
                   bool on_this_machine = false);

}  // namespace warpmeter::terminal

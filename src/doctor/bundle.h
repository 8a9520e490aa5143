// A machine's facts as one file, to hand to an administrator or attach to a bug report. Like the
// facts, it has no command line and no user's name.
#pragma once

#include "doctor/machine.h"

namespace warpmeter::doctor {

// Never replaces a file.
void write_bundle(const Machine& machine, const Path& path);

Machine read_bundle(const Path& path);

}  // namespace warpmeter::doctor

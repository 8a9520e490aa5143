// A machine's facts as one JSON file, to send to an administrator or attach to a bug report. It
// contains no command lines and no user names.
#pragma once

#include "doctor/machine.h"

namespace warpmeter::doctor {

// Throws Error if the file already exists.
void write_bundle(const Machine& machine, const Path& path);

Machine read_bundle(const Path& path);

}  // namespace warpmeter::doctor

// `warpmeter nvprof`: profiles a program or imports a file, and prints the results as nvprof does.
#pragma once

#include "base/text.h"

namespace warpmeter::compat::nvprof {

// Takes nvprof's arguments, and returns the exit status.
int emulate(const Words& arguments);

}  // namespace warpmeter::compat::nvprof

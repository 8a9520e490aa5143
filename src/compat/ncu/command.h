// `warpmeter ncu`: profiles a program or imports a report, and prints the results as ncu does.
#pragma once

#include "base/text.h"

namespace warpmeter::compat::ncu {

// Takes ncu's arguments, and returns the exit status.
int emulate(const Words& arguments);

}  // namespace warpmeter::compat::ncu

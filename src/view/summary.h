// The one screen that says where the time went.
#pragma once

#include "analysis/overview.h"
#include "view/terminal.h"

namespace warpmeter::view {

void write_summary(const Terminal& out, const analysis::Overview& overview);

}  // namespace warpmeter::view

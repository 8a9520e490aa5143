// What a recording lacks, why, and what to do about it.
#pragma once

#include "report/profile.h"
#include "view/terminal.h"

namespace warpmeter::view {

// One paragraph for each cause, however many processes it struck.
void write_notices(const Terminal& out, const report::Profile& profile);

}  // namespace warpmeter::view

// The summary's table of NCCL's collectives.
#pragma once

#include "report/profile.h"
#include "terminal/section.h"

namespace warpmeter::terminal {

Section collectives_section(const report::Profile& profile);

}  // namespace warpmeter::terminal

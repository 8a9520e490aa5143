// The table of NCCL's collectives.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

analysis::Table collective_sum(const report::Profile& profile);

}  // namespace warpmeter::tables

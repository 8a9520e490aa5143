// The tables of memory.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

analysis::Table memory_sum(const report::Profile& profile);
analysis::Table memory_total_sum(const report::Profile& profile);

}  // namespace warpmeter::tables

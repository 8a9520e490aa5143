// The table of the CUDA calls that failed.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

analysis::Table failed_call_sum(const report::Profile& profile);

}  // namespace warpmeter::tables

// Tables with a row for each call, launch or range of the host, in order of time. They are nsys's
// reports of these names, and the profile must outlive them.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

analysis::Table cuda_api_trace(const report::Profile& profile);
analysis::Table cuda_kern_exec_trace(const report::Profile& profile);
analysis::Table nvtx_pushpop_trace(const report::Profile& profile);

}  // namespace warpmeter::tables

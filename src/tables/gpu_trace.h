// Tables with a row for each kernel, copy and memset, in order of time.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

// The profile must outlive these tables.

// What ran: nsys's report of this name.
analysis::Table cuda_gpu_trace(const report::Profile& profile);

// Who asked for it: the process, thread, call and innermost NVTX range; and if its times are sound.
analysis::Table gpu_work_trace(const report::Profile& profile);

}  // namespace warpmeter::tables

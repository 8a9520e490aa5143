// Tables with a row for each kernel, copy and memset, ordered by start time.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

// The profile must outlive these tables.

// nsys's report of the same name: the shape of each kernel and the size of each transfer.
analysis::Table cuda_gpu_trace(const report::Profile& profile);

// Shows the process, thread, CUDA call and innermost NVTX range that launched each operation, and
// whether its timestamps are reliable.
analysis::Table gpu_work_trace(const report::Profile& profile);

}  // namespace warpmeter::tables

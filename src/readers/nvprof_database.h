// Reads what `nvprof -o` writes: CUPTI's activity records, a table for each kind.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

bool is_nvprof_database(const report::Database& file);
report::ReportSource read_nvprof_database(const report::Database& file);

}  // namespace warpmeter::readers

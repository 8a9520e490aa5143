// Reads what `nvprof --csv` prints.
#pragma once

#include "readers/csv_import.h"

namespace warpmeter::readers {

// --print-gpu-trace and --print-api-trace.
void read_nvprof_trace(CsvImport& import);
// --metrics and --events: a row for each kernel and metric.
void read_nvprof_metrics(CsvImport& import);
// The same with --print-gpu-trace: a row for each launch, and a column for each metric.
void read_nvprof_metric_trace(CsvImport& import);

}  // namespace warpmeter::readers

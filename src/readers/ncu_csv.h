// Reads what `ncu --csv` prints. It has durations but no start times.
#pragma once

#include "readers/csv_import.h"

namespace warpmeter::readers {

// --page details: a row for each launch and metric, and one for each finding of its rules.
void read_ncu_details(CsvImport& import);
// --page raw: a row for each launch, and a column for each metric.
void read_ncu_raw(CsvImport& import);

}  // namespace warpmeter::readers

// Reads what `nsys export --type sqlite` writes.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

bool is_nsys_export(const report::Database& file);
report::ReportSource read_nsys_export(const report::Database& file);

}  // namespace warpmeter::readers

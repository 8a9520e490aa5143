// Views that present a report's tables with the names and columns of nsys's SQLite export, so that
// SQL written for nsys runs unchanged.
#pragma once

#include "report/sqlite.h"

namespace warpmeter::report {

void create_nsys_views(const Database& database);

}  // namespace warpmeter::report

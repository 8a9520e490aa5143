// Opens whatever the user names as a report, going by its content.
#pragma once

#include "report/sqlite.h"

namespace warpmeter::report {

// A report, a capture, or a folder of captures. Anything else gets an Error that says what it is.
Database open_report(const Path& path);

}  // namespace warpmeter::report

// Opens any supported file, detecting its format from its content.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

// Opens a report directly, and converts captures and other tools' files to a temporary report. For
// anything else, throws an Error that says what the file is. The file is never modified.
report::ReportSource open_file(const Path& path);

}  // namespace warpmeter::readers

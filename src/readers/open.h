// Opens whatever file the user names, going by its content.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

// A report as it is; captures and other tools' files as a temporary one. Anything else gets an
// Error that says what it is. The file is only read.
report::ReportSource open_file(const Path& path);

}  // namespace warpmeter::readers

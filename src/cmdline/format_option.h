// The --format option of the commands that print tables.
#pragma once

#include "cmdline/options.h"
#include "terminal/table_format.h"

namespace warpmeter::cmdline {

void add_format_option(Options& options, terminal::TableFormat& format);

}  // namespace warpmeter::cmdline

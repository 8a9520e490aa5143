// The subcommands of `warpmeter nsys` that read a report: stats, analyze and export.
#pragma once

#include "base/text.h"
#include "report/profile.h"

namespace warpmeter::compat::nsys {

int stats_command(const Words& arguments);
int analyze_command(const Words& arguments);
int export_command(const Words& arguments);

// Prints the default reports of `nsys stats`, for `nsys profile --stats`.
void print_default_stats(report::Profile& profile, const Path& report);
void export_sqlite(const report::Profile& profile, const Path& output, bool replace);

}  // namespace warpmeter::compat::nsys

// The commands of `warpmeter nsys` that read a report.
#pragma once

#include "cmdline/options.h"
#include "report/profile.h"

namespace warpmeter::compat::nsys {

int nsys_stats(const Words& arguments);
int nsys_analyze(const Words& arguments);
int nsys_export(const Words& arguments);

// What `nsys profile --stats` prints.
void write_nsys_stats(report::Profile& profile, const Path& report);
void export_nsys_sqlite(const report::Profile& profile, const Path& output, bool replace);

}  // namespace warpmeter::compat::nsys

// Selects the reports that `warpmeter stats` prints: by name, or by what the profile contains.
#pragma once

#include "base/text.h"
#include "tables/reports.h"

namespace warpmeter::tables {

// The reports in the order in which they are printed, without duplicates.
using ReportSelection = std::vector<const Report*>;

Words report_names();

// Appends the reports in a comma-separated list. Throws UsageError for an unknown name.
void select_reports(ReportSelection& selection, std::string_view names);

// The reports marked `by_default`, plus those for ranks, GPU metrics and kernel metrics if the
// profile has such data.
ReportSelection default_reports(const report::Profile& profile);

}  // namespace warpmeter::tables

// Prints the reports of `warpmeter stats`: one after another, or as the members of one JSON object.
#pragma once

#include "tables/report_selection.h"
#include "terminal/table_format.h"

namespace warpmeter::terminal {

// `metrics` are the metrics that the reports kernel_metrics and source show.
void write_stats_reports(const Terminal& out, const report::Profile& profile,
                         const tables::ReportSelection& reports,
                         const analysis::MetricRequests& metrics, TableFormat format);

}  // namespace warpmeter::terminal

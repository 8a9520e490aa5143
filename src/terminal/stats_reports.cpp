#include "terminal/stats_reports.h"

#include "base/format.h"
#include "base/json.h"
#include "terminal/metrics.h"
#include "terminal/progress.h"
#include "terminal/source.h"
#include "terminal/tables.h"

namespace warpmeter::terminal {
namespace {

void write_report_as_text(const Terminal& out, const report::Profile& profile,
                          const tables::Report& report, const analysis::Table& table,
                          const analysis::MetricRequests& metrics) {
  out.line(sformat("{} ({})", out.styled(Style::strong, report.title), report.name));
  if (table.rows == 0) return out.line("  None were recorded.");
  // These two reports have layouts of their own. As plain tables, they would repeat two names of
  // the kernel on every line and leave no room for the values.
  if (report.name == tables::metrics_report) return write_metrics(out, profile, metrics);
  if (report.name == tables::source_report) return write_source(out, profile, metrics);
  write_aligned(out, table);
}

}  // namespace

void write_stats_reports(const Terminal& out, const report::Profile& profile,
                         const tables::ReportSelection& reports,
                         const analysis::MetricRequests& metrics, TableFormat format) {
  for (const tables::Report* report : reports) {
    const std::string activity = sformat("computing {}", report->name);
    // On a terminal, the progress line must end before the rows appear. They then show progress.
    const Progress throughout(activity, !out.interactive);
    const analysis::Table table = [&] {
      const Progress until_rows(activity, out.interactive);
      return report->make(profile, metrics);
    }();
    const bool first = report == reports.front();
    if (format == TableFormat::json) {
      out.write(sformat("{}{}: ", first ? "{" : ",\n", json_string(report->name)));
      write_json(out, table);
      if (report == reports.back()) out.line("}");
    } else if (format == TableFormat::csv) {
      if (!first) out.line();
      if (reports.size() > 1) out.line(sformat("# {}", report->name));
      write_csv(out, table);
    } else {
      if (!first) out.line();
      write_report_as_text(out, profile, *report, table, metrics);
    }
    out.finish();
  }
}

}  // namespace warpmeter::terminal

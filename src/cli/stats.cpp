// warpmeter stats

#include "base/error.h"
#include "cli/commands.h"
#include "cmdline/format_option.h"
#include "cmdline/inputs.h"
#include "tables/query.h"
#include "tables/report_selection.h"
#include "terminal/notices.h"
#include "terminal/progress.h"
#include "terminal/stats_reports.h"

namespace warpmeter::cli {

using cmdline::Inputs;
using terminal::TableFormat;

namespace {

std::string report_list_help() {
  std::string list = "Reports (* is printed by default):\n";
  for (const tables::Report& report : tables::all_reports())
    list += sformat("  {} {:23}{}\n", report.by_default ? '*' : ' ', report.name, report.title);
  return list;
}

}  // namespace

int stats_command(const Words& arguments) {
  tables::ReportSelection reports;
  TableFormat format = TableFormat::table;
  std::string metrics;
  std::string sql;
  Options options("stats FILE... [-r REPORT[,REPORT]] [--format table|csv|json]",
                  "Prints tables with nsys's names and columns. " + Inputs::file_help() +
                      " Several files are merged.",
                  report_list_help());
  options.value(
      "-r,--report", "REPORT[,REPORT]",
      [&](const std::string& names) { tables::select_reports(reports, names); },
      "The reports to print.");
  options.suggest(tables::report_names());
  add_format_option(options, format);
  options.string("--metrics", "LIST|SET", metrics,
                 "The metrics that kernel_metrics and source show. A counted launch has every "
                 "instruction metric, whichever metrics the run requested.");
  options.suggest(analysis::metric_and_set_names());
  options.string("--sql", "QUERY", sql,
                 "Print the result of a SELECT on the report's tables, or on nsys's tables.");
  const Inputs inputs(options);
  const Words files = options.parse(arguments, "report");
  if (!sql.empty() && !(reports.empty() && metrics.empty()))
    throw UsageError("--sql cannot be combined with -r or --metrics");

  const report::Profile profile = inputs.open(files);
  const auto out = Terminal::of(stdout);
  if (sql.empty()) {
    if (reports.empty() && !metrics.empty())
      tables::select_reports(reports, tables::metrics_report);
    if (reports.empty()) reports = tables::default_reports(profile);
    const auto requests = metrics.empty()
                              ? analysis::requested_metrics(profile)
                              : analysis::parse_metrics(metrics, analysis::measured_names(profile));
    write_stats_reports(out, profile, reports, requests, format);
  } else {
    const auto table =
        terminal::with_progress("running the query", [&] { return tables::query(profile, sql); });
    write_table_as(out, table, format);
  }
  terminal::write_notices(Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli

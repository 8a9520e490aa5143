// warpmeter stats

#include <algorithm>

#include "analysis/metrics/kernel_metrics.h"
#include "analysis/timeline/ranks.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "tables/query.h"
#include "tables/reports.h"
#include "terminal/metrics.h"
#include "terminal/notices.h"
#include "terminal/progress.h"
#include "terminal/source.h"
#include "terminal/tables.h"

namespace warpmeter::cli {
namespace {

using tables::Report;
using Reports = std::vector<const Report*>;

std::string list_reports() {
  std::string list = "Reports (* by default):\n";
  for (const Report& report : tables::all_reports()) {
    list += sformat("  {} {:23}{}\n", report.by_default ? '*' : ' ', report.name, report.title);
  }
  return list;
}

Words report_names() {
  Words names;
  for (const Report& report : tables::all_reports()) names.emplace_back(report.name);
  return names;
}

void add_reports(Reports& reports, std::string_view names) {
  for (const std::string_view name : split(names, ',')) {
    const Report* report = tables::find_report(name);
    if (report == nullptr) {
      throw UsageError("there is no report '{}'; there are {}", name, join(report_names(), ", "));
    }
    if (std::ranges::count(reports, report) == 0) reports.push_back(report);
  }
}

Reports default_reports(const report::Profile& profile, bool metrics_alone) {
  const bool has_metrics = analysis::has_kernel_metrics(profile);
  Reports reports;
  for (const Report& report : tables::all_reports()) {
    const bool usual =
        report.by_default ||
        (report.name == tables::ranks_report && analysis::has_ranks(profile)) ||
        (report.name == tables::gpu_metrics_report && !profile.all<Series>().empty());
    if (report.name == tables::metrics_report ? metrics_alone || has_metrics
                                              : usual && !metrics_alone) {
      reports.push_back(&report);
    }
  }
  return reports;
}

void write_report(const terminal::Terminal& out, const Report& report, const analysis::Table& table,
                  Format format, const Reports& all, const std::function<void()>& write_text) {
  const bool first = &report == all.front();
  if (format == Format::json) {
    out.write(sformat("{}{}: ", first ? "{" : ",\n", json_string(report.name)));
    terminal::write_json(out, table);
    if (&report == all.back()) out.line("}");
    return;
  }
  if (!first) out.line();
  if (format == Format::csv) {
    if (all.size() > 1) out.line(sformat("# {}", report.name));
    return terminal::write_csv(out, table);
  }
  out.line(sformat("{} ({})", out.styled(terminal::Style::strong, report.title), report.name));
  if (table.rows == 0) return out.line("  None were recorded.");
  write_text();
}

void write_reports(const report::Profile& profile, const Reports& reports,
                   const analysis::MetricRequests& metrics, Format format) {
  const auto out = terminal::Terminal::of(stdout);
  for (const Report* report : reports) {
    const std::string activity = sformat("making {}", report->name);
    // On a terminal, the rows are their own progress.
    const terminal::Progress throughout(activity, !out.interactive);
    const analysis::Table table = [&] {
      const terminal::Progress until_rows(activity, out.interactive);
      return report->make(profile, metrics);
    }();
    write_report(out, *report, table, format, reports, [&] {
      // Two names of the kernel on every line would leave no room for the figures.
      if (report->name == tables::metrics_report)
        return terminal::write_metrics(out, profile, metrics);
      if (report->name == tables::source_report)
        return terminal::write_source(out, profile, metrics);
      terminal::write_aligned(out, table);
    });
    out.finish();
  }
}

}  // namespace

int stats_command(const Words& arguments) {
  Reports reports;
  Format format = Format::table;
  std::string metrics;
  std::string sql;
  cmdline::Options options("stats FILE... [-r REPORT[,REPORT]] [--format table|csv|json]",
                           std::string("Prints tables with nsys's names and columns.") +
                               cmdline::about_files + " Several are added together.",
                           list_reports());
  options.value(
      "-r,--report", "REPORT[,REPORT]",
      [&](const std::string& names) { add_reports(reports, names); }, "The reports to print.");
  options.suggest(report_names());
  add_format_option(options, format);
  options.text("--metrics", "LIST|SET", metrics,
               "What kernel_metrics and source show. A counted launch has all those of its "
               "instructions, whichever were asked for.");
  options.suggest(analysis::short_names());
  options.text("--sql", "QUERY", sql,
               "Print the result of a SELECT on the report's tables, or on nsys's.");
  const cmdline::Inputs inputs(options);
  const Words files = options.parse(arguments, "report");
  if (!sql.empty() && !(reports.empty() && metrics.empty())) {
    throw UsageError("--sql does not go with -r or --metrics");
  }
  const report::Profile profile = inputs.open(files);
  if (sql.empty()) {
    write_reports(profile, reports.empty() ? default_reports(profile, !metrics.empty()) : reports,
                  metrics.empty()
                      ? analysis::requested_metrics(profile)
                      : analysis::parse_metrics(metrics, analysis::measured_names(profile)),
                  format);
  } else {
    const auto table =
        terminal::with_progress("running the query", [&] { return tables::query(profile, sql); });
    write_table(terminal::Terminal::of(stdout), table, format);
  }
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli

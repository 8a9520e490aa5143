// warpmeter stats

#include <algorithm>

#include "analysis/reports.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "view/metrics.h"
#include "view/notices.h"
#include "view/progress.h"
#include "view/tables.h"

namespace warpmeter::cli {
namespace {

using analysis::Report;
using Reports = std::vector<const Report*>;

std::string list_reports() {
  std::string list = "Reports (* by default):\n";
  for (const Report& report : analysis::all_reports()) {
    list += sformat("  {} {:23}{}\n", report.by_default ? '*' : ' ', report.name, report.title);
  }
  return list;
}

void add_reports(Reports& reports, std::string_view names) {
  for (const std::string_view name : split(names, ',')) {
    const Report* report = analysis::find_report(name);
    if (report == nullptr) {
      Words known;
      for (const Report& each : analysis::all_reports()) known.emplace_back(each.name);
      throw UsageError("there is no report '{}'; there are {}", name, join(known, ", "));
    }
    if (std::ranges::count(reports, report) == 0) reports.push_back(report);
  }
}

Reports default_reports(const report::Profile& profile, bool metrics_alone) {
  Reports reports;
  for (const Report& report : analysis::all_reports()) {
    if (report.name == analysis::metrics_report
            ? metrics_alone || !profile.all<CountedLaunch>().empty()
            : report.by_default && !metrics_alone) {
      reports.push_back(&report);
    }
  }
  return reports;
}

void write_report(const view::Terminal& out, const Report& report, const analysis::Table& table,
                  Format format, const Reports& all, const std::function<void()>& write_text) {
  const bool first = &report == all.front();
  if (format == Format::json) {
    out.write(sformat("{}{}: ", first ? "{" : ",\n", view::json_string(report.name)));
    view::write_json(out, table);
    if (&report == all.back()) out.line("}");
    return;
  }
  if (!first) out.line();
  if (format == Format::csv) {
    if (all.size() > 1) out.line(sformat("# {}", report.name));
    return view::write_csv(out, table);
  }
  out.line(sformat("{} ({})", out.styled(view::Style::strong, report.title), report.name));
  if (table.rows == 0) return out.line("  None were recorded.");
  write_text();
}

}  // namespace

int stats_command(const Words& arguments) {
  Reports reports;
  Format format = Format::table;
  analysis::Requests metrics;
  Options options("stats FILE... [-r REPORT[,REPORT]] [--format table|csv|json]",
                  "Prints tables with nsys's names and columns. FILE is a report, a capture, or a "
                  "folder of captures; several are added together.",
                  list_reports());
  options.value(
      "-r,--report", "REPORT[,REPORT]",
      [&](const std::string& names) { add_reports(reports, names); }, "The reports to print.");
  add_format_option(options, format);
  options.value(
      "--metrics", "LIST|SET",
      [&](const std::string& list) { metrics = analysis::parse_metrics(list); },
      "What kernel_metrics shows. A counted launch has them all, whichever were asked for.");
  const report::Profile profile = open_profile(options.parse(arguments, "report"));
  if (reports.empty()) reports = default_reports(profile, !metrics.empty());
  if (metrics.empty()) metrics = analysis::requested_metrics(profile);

  const auto out = view::Terminal::of(stdout);
  for (const Report* report : reports) {
    const bool is_metrics = report->name == analysis::metrics_report;
    const std::string activity = sformat("making {}", report->name);
    // On a terminal, the rows are their own progress.
    const view::Progress throughout(activity, !out.interactive);
    const analysis::Table table = [&] {
      const view::Progress until_rows(activity, out.interactive);
      return is_metrics ? analysis::kernel_metrics(profile, metrics) : report->make(profile);
    }();
    write_report(out, *report, table, format, reports, [&] {
      // Two names of the kernel on every line would leave no room for the figures.
      if (is_metrics) return view::write_metrics(out, profile, metrics);
      view::write_aligned(out, table);
    });
    out.finish();
  }
  view::write_notices(view::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli

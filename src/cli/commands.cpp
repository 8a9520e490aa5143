#include "cli/commands.h"

#include "report/open.h"
#include "view/progress.h"

namespace warpmeter::cli {

void add_format_option(Options& options, Format& format) {
  options.choice("--format", format,
                 {{"table", Format::table}, {"csv", Format::csv}, {"json", Format::json}},
                 "The default is table. Warnings go to standard error.");
}

report::Profile open_profile(const Words& files) {
  std::vector<report::Database> reports;
  for (const std::string& file : files) {
    const view::Progress progress("reading " + file);
    reports.push_back(report::open_report(file));
  }
  return report::Profile(std::move(reports));
}

}  // namespace warpmeter::cli

#include "cli/commands.h"

#include "report/open.h"
#include "view/progress.h"

namespace warpmeter::cli {

report::Profile open_profile(const Words& files) {
  std::vector<report::Database> reports;
  for (const std::string& file : files) {
    const view::Progress progress("reading " + file);
    reports.push_back(report::open_report(file));
  }
  return report::Profile(std::move(reports));
}

}  // namespace warpmeter::cli

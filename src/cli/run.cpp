// warpmeter run

#include "cli/commands.h"
#include "run/run_summary.h"
#include "run/supervisor.h"

namespace warpmeter::cli {

int run_command(const Words& arguments) {
  auto options = run::RunOptions::parse(arguments);
  options.reports_early = true;
  return supervise(options, [&](const report::Profile& profile, const Path& report) {
    run::print_run_summary(profile, options.quiet);
    if (!options.quiet && !report.empty()) run::print_report_locations({report});
  });
}

}  // namespace warpmeter::cli

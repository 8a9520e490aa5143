// warpmeter summary

#include "terminal/summary.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "terminal/advice.h"
#include "terminal/gpu_metrics.h"
#include "terminal/metrics.h"
#include "terminal/notices.h"
#include "terminal/progress.h"

namespace warpmeter::cli {

void write_whole_summary(const terminal::Terminal& out, const report::Profile& profile,
                         bool on_this_machine) {
  std::optional<terminal::Progress> progress(std::in_place, "adding up");
  const auto overview = analysis::overview_of(profile);
  const auto advice = advice::advise(profile, overview.job);
  progress.reset();
  terminal::write_summary(out, overview);
  terminal::write_gpu_metrics(out, profile);
  terminal::write_top_metrics(out, profile);
  terminal::write_top_advice(out, profile, advice);
  terminal::write_notices(out, profile, on_this_machine);
}

int summary_command(const Words& arguments) {
  cmdline::Options options("summary FILE...", std::string("Prints where the time went.") +
                                                  cmdline::about_files +
                                                  " Several are added together.");
  const cmdline::Inputs inputs(options);
  const report::Profile profile = inputs.open(options.parse(arguments, "report"));
  write_whole_summary(terminal::Terminal::of(stdout), profile);
  return 0;
}

}  // namespace warpmeter::cli

// warpmeter summary

#include "view/summary.h"
#include "cli/commands.h"
#include "view/metrics.h"
#include "view/notices.h"
#include "view/progress.h"

namespace warpmeter::cli {

int summary_command(const Words& arguments) {
  Options options(
      "summary FILE...",
      "Prints where the time went. FILE is a report, a capture, or a folder of captures; "
      "several are added together.");
  const report::Profile profile = open_profile(options.parse(arguments, "report"));
  const auto overview =
      view::with_progress("adding up", [&] { return analysis::overview_of(profile); });
  const auto out = view::Terminal::of(stdout);
  view::write_summary(out, overview);
  view::write_top_metrics(out, profile);
  view::write_notices(out, profile);
  return 0;
}

}  // namespace warpmeter::cli

// warpmeter advise

#include "cli/commands.h"
#include "cli/inputs.h"
#include "view/advice.h"
#include "view/notices.h"
#include "view/progress.h"

namespace warpmeter::cli {

int advise_command(const Words& arguments) {
  Format format = Format::table;
  Options options("advise FILE... [--format table|csv|json]",
                  std::string("Ranks what to fix by the time that it could save.") + about_files);
  add_format_option(options, format);
  const Inputs inputs(options);
  const report::Profile profile = inputs.open(options.parse(arguments, "report"));
  const auto advice = view::with_progress(
      "looking for faults", [&] { return advice::advise(profile, analysis::ranked_job(profile)); });
  const auto out = view::Terminal::of(stdout);
  if (format == Format::table) {
    view::write_advice(out, advice);
  } else {
    write_table(out, view::advice_table(advice), format);
  }
  out.finish();
  view::write_notices(view::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli

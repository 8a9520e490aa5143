// warpmeter advise

#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "terminal/advice.h"
#include "terminal/notices.h"
#include "terminal/progress.h"
#include "wording/advice.h"

namespace warpmeter::cli {

int advise_command(const Words& arguments) {
  Format format = Format::table;
  cmdline::Options options(
      "advise FILE... [--format table|csv|json]",
      std::string("Ranks what to fix by the time that it could save.") + cmdline::about_files);
  add_format_option(options, format);
  const cmdline::Inputs inputs(options);
  const report::Profile profile = inputs.open(options.parse(arguments, "report"));
  const auto advice = terminal::with_progress(
      "looking for faults", [&] { return advice::advise(profile, analysis::ranked_job(profile)); });
  const auto out = terminal::Terminal::of(stdout);
  if (format == Format::table) {
    terminal::write_advice(out, profile, advice);
  } else {
    write_table(out, wording::advice_table(profile, advice), format);
  }
  out.finish();
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli

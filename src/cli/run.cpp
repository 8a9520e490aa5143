// warpmeter run

#include <csignal>

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "model/rank.h"
#include "run/supervisor.h"
#include "terminal/notices.h"

namespace warpmeter::cli {
namespace {

// The shell sees only an exit status, so it does not say what it would of the program alone.
void print_fatal_signal(const report::Profile& profile) {
  profile.each<RunEnd>([](const RunEnd& end) {
    if (!end.signal || end.signal == SIGINT || end.signal == SIGPIPE) return;
    terminal::print_message(sformat("the program was ended by {}", signal_name(*end.signal)),
                            terminal::Style::warning);
  });
}

}  // namespace

void write_run_summary(const report::Profile& profile, bool quiet) {
  const auto out = terminal::Terminal::of(stderr);
  if (quiet || rank_of_this_process() > 0U) {
    print_fatal_signal(profile);
    return terminal::write_notices(out, profile, true);
  }
  out.line();
  write_whole_summary(out, profile, true);
}

int run_command(const Words& arguments) {
  const run::RunOptions options = run::RunOptions::parse(arguments);
  return run::supervise(options, [&](const report::Profile& profile, const Path& report) {
    write_run_summary(profile, options.quiet);
    if (options.quiet || report.empty()) return;
    const auto out = terminal::Terminal::of(stderr);
    const std::string word = printable(shell_quote(report.native()));
    const std::string size = format_bytes(static_cast<double>(std::filesystem::file_size(report)));
    out.line(sformat("\nWrote {} ({})", out.styled(terminal::Style::strong, word), size));
    out.line(sformat("For all the figures: warpmeter stats {}", word));
  });
}

}  // namespace warpmeter::cli

#include "run/run_summary.h"

#include <csignal>

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "model/rank.h"
#include "terminal/failures.h"
#include "terminal/notices.h"
#include "terminal/summary.h"

namespace warpmeter::run {

// The shell sees only warpmeter's exit status, so it does not print "Segmentation fault" or the
// like, as it would for the program alone.
void print_fatal_signal(const RunEnd& end) {
  if (!end.signal || end.signal == SIGINT || end.signal == SIGPIPE) return;
  terminal::print_message(sformat("the program was ended by {}", signal_name(*end.signal)),
                          terminal::Style::warning);
}

void print_what_remains(const CaptureFolder::RemainingCaptures& remains, std::string_view failure) {
  std::string text = failure.empty() ? "" : sformat("{}. ", failure);
  if (remains.folders.empty()) {
    text += "Nothing is kept, because the captures were removed during the run.";
  } else {
    text += remains.complete ? "What was recorded is kept"
                             : "Some captures were removed during the run, and the rest is kept";
    text += sformat(": `warpmeter stats {}` reads it.",
                    shell_join(Words(remains.folders.begin(), remains.folders.end())));
  }
  terminal::print_message(text, terminal::Style::error);
}

void print_run_summary(const report::Profile& profile, bool quiet) {
  const auto out = terminal::Terminal::of(stderr);
  if (quiet || rank_of_this_process() > 0U) {
    profile.each<RunEnd>(print_fatal_signal);
    terminal::write_failures(
        out, wording::describe_first_failures(profile, analysis::find_failures(profile)));
    return terminal::write_notices(out, profile, true);
  }
  out.line();
  write_summary(out, terminal::summarise(profile), true);
}

void print_report_locations(const std::vector<Path>& reports) {
  const auto out = terminal::Terminal::of(stderr);
  out.line();
  Words names;
  for (const Path& report : reports) {
    const std::string& name = names.emplace_back(printable(shell_quote(report.native())));
    const std::string size = format_bytes(static_cast<double>(std::filesystem::file_size(report)));
    out.line(sformat("Wrote {} ({})", out.styled(terminal::Style::strong, name), size));
  }
  out.line(sformat("For the full tables: warpmeter stats {}", join(names, " ")));
}

}  // namespace warpmeter::run

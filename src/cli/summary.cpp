// warpmeter summary

#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "terminal/full_summary.h"

namespace warpmeter::cli {

using cmdline::Inputs;

int summary_command(const Words& arguments) {
  Options options("summary FILE...", "Prints where the time went. " + Inputs::file_help() +
                                         " Several files are merged.");
  const Inputs inputs(options);
  write_full_summary(Terminal::of(stdout), inputs.open(options.parse(arguments, "report")));
  return 0;
}

}  // namespace warpmeter::cli

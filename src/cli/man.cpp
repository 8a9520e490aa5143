// warpmeter man

#include "cli/command_table.h"
#include "cli/commands.h"

namespace warpmeter::cli {

int man_command(const Words& arguments) {
  Options("man", "Prints the man page. To read it, run `warpmeter man | man -l -`.")
      .parse_without_operands(arguments);
  cmdline::write_man_page(Terminal::of(stdout), all_help(), WARPMETER_VERSION);
  return 0;
}

}  // namespace warpmeter::cli

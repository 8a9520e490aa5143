// warpmeter completion

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "cli/command_table.h"
#include "cli/commands.h"

namespace warpmeter::cli {

int completion_command(const Words& arguments) {
  Options options("completion bash|zsh|fish",
                  "Prints a script that completes commands, options, reports and metrics. Load it "
                  "with, for example, `source <(warpmeter completion zsh)`. Installing warpmeter "
                  "also installs the scripts for bash and fish.");
  const std::string shell = join(options.parse(arguments, "shell"), " ");
  const std::map<std::string, decltype(&cmdline::write_bash_completion)> writers{
      {"bash", cmdline::write_bash_completion},
      {"zsh", cmdline::write_zsh_completion},
      {"fish", cmdline::write_fish_completion}};
  const auto writer = writers.find(shell);
  if (writer == writers.end())
    throw UsageError("the shell must be bash, zsh or fish, not '{}'", shell);
  writer->second(Terminal::of(stdout), all_help());
  return 0;
}

}  // namespace warpmeter::cli

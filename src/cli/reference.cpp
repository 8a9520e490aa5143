// warpmeter completion and warpmeter man. Both are made by asking each command for its help.

#include "base/error.h"
#include "base/text.h"
#include "cli/command_table.h"
#include "cli/commands.h"

namespace warpmeter::cli {
namespace {

cmdline::Help help_of(const Command& command, const Words& arguments) {
  try {
    command.run(arguments);
  } catch (const cmdline::Help& help) {
    return help;
  }
  throw Error("{} has no help", command.name);
}

std::vector<cmdline::CommandHelp> all_help() {
  std::vector<cmdline::CommandHelp> pages;
  for (const Command& command : all_commands()) {
    pages.push_back(
        {help_of(command, {"--help"}), std::string(command.name), std::string(command.job)});
    for (const std::string_view own : split(command.own_commands, ' ')) {
      pages.push_back(
          {help_of(command, {std::string(own), "--help"}), sformat("{} {}", command.name, own)});
    }
  }
  return pages;
}

}  // namespace

int completion_command(const Words& arguments) {
  cmdline::Options options(
      "completion bash|zsh|fish",
      "Prints a script that completes commands, options, reports and metrics. Use it as "
      "in `source <(warpmeter completion zsh)`. An installation has those of bash and "
      "fish in place.");
  const Words shells = options.parse(arguments, "shell");
  const std::map<std::string, decltype(&cmdline::write_bash_completion)> writers{
      {"bash", cmdline::write_bash_completion},
      {"zsh", cmdline::write_zsh_completion},
      {"fish", cmdline::write_fish_completion}};
  const auto writer = writers.find(join(shells, " "));
  if (writer == writers.end())
    throw UsageError("the shell is bash, zsh or fish, not '{}'", join(shells, " "));
  writer->second(terminal::Terminal::of(stdout), all_help());
  return 0;
}

int man_command(const Words& arguments) {
  cmdline::Options("man", "Prints the man page, which `warpmeter man | man -l -` shows.")
      .parse_alone(arguments);
  cmdline::write_man_page(terminal::Terminal::of(stdout), all_help(), WARPMETER_VERSION);
  return 0;
}

}  // namespace warpmeter::cli

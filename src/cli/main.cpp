// Picks the command, and turns whatever it throws into a message and an exit status.

#include <sys/prctl.h>

#include <algorithm>

#include "base/error.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "doctor/trials.h"
#include "run/sampler_process.h"
#include "run/self_test_kernel.h"
#include "terminal/terminal.h"

namespace warpmeter::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

void print_usage(const terminal::Terminal& out) {
  out.line("Usage: warpmeter COMMAND [ARG...]\n");
  out.line("A CUDA profiler for unmodified programs. Start with `warpmeter run ./app`.\n");
  out.line("Commands:");
  for (const Command& command : all_commands())
    out.line(sformat("  {:12}{}", command.name, command.job));
  out.line(
      "\n`warpmeter COMMAND --help` lists its options. `warpmeter --version` prints the version.");
}

int run(const Command& command, const Words& arguments) {
  try {
    return command.run(arguments);
  } catch (const cmdline::Help& help) {
    cmdline::write_help(terminal::Terminal::of(stdout), help);
    return 0;
  } catch (const UsageError& error) {
    terminal::print_message(sformat("{}. See `warpmeter {} --help`.", error.what(), command.name),
                            terminal::Style::error);
    return wrong_usage;
  }
}

int dispatch(const Words& words) {
  if (words.empty()) {
    print_usage(terminal::Terminal::of(stderr));
    return wrong_usage;
  }
  const std::string& first = words.front();
  const auto command = std::ranges::find(all_commands(), first, &Command::name);
  if (command != all_commands().end()) return run(*command, Words(words.begin() + 1, words.end()));
  if (first == run::self_test::command)
    return run::self_test_kernel_command(Words(words.begin() + 1, words.end()));
  if (first == run::sampler_name)
    return run::sampler_command(Words(words.begin() + 1, words.end()));
  if (first == doctor::trial_command) {
    terminal::Terminal::of(stdout).line(doctor::run_trial(std::span(words).subspan(1)));
  } else if (first == "--version") {
    terminal::Terminal::of(stdout).line("warpmeter " WARPMETER_VERSION);
  } else if (first == "help" || first == "--help" || first == "-h") {
    print_usage(terminal::Terminal::of(stdout));
  } else {
    terminal::print_message(sformat("there is no command '{}'. See `warpmeter --help`.", first),
                            terminal::Style::error);
    return wrong_usage;
  }
  return 0;
}

// Through a link that is named after another tool, that name is the command.
Words words_meant(Words words) {
  if (words.empty()) return words;
  words.front() = Path(words.front()).filename();
  if (words.front() != "nsys" && words.front() != "ncu" && words.front() != "nvprof")
    return {words.begin() + 1, words.end()};
  // Or the doctor would take this process for one that holds the counters.
  ::prctl(PR_SET_NAME, "warpmeter");
  return words;
}

}  // namespace
}  // namespace warpmeter::cli

int main(int count, char** words) {
  using namespace warpmeter;
  try {
    const int status = cli::dispatch(cli::words_meant({words, words + count}));
    terminal::Terminal::of(stdout).finish();
    return status;
  } catch (const std::exception& error) {
    terminal::print_message(error.what(), terminal::Style::error);
    return cli::failed;
  }
}

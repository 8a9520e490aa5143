// The table of commands, from which dispatch, --help, the man page and completion are all made.
#pragma once

#include <span>

#include "cmdline/options.h"

namespace warpmeter::cli {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(const Words& arguments) = nullptr;
  std::string_view subcommands;  // space-separated
};

// The commands for users, in the order in which --help lists them.
std::span<const Command> all_commands();

// The commands that warpmeter runs in its own child processes. No help mentions them.
std::span<const Command> internal_commands();

// Collects the help of every command and subcommand, by running each with --help.
std::vector<cmdline::CommandHelp> all_help();

}  // namespace warpmeter::cli

// The commands that users see, a row each.
#pragma once

#include <span>

#include "cmdline/options.h"

namespace warpmeter::cli {

struct Command {
  std::string_view name;
  std::string_view job;
  int (*run)(const Words& arguments) = nullptr;
  std::string_view own_commands;  // between spaces
};

std::span<const Command> all_commands();

}  // namespace warpmeter::cli

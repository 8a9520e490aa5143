// What a command says of itself, and the three things that are made from that.
#pragma once

#include <span>
#include <vector>

#include "terminal/terminal.h"

namespace warpmeter::cmdline {

// A command throws this when it is asked for help.
struct Help {
  struct Option {
    std::string names;        // "-o,--output"
    std::string placeholder;  // empty if it takes no value
    std::string text;
    std::vector<std::string> choices;  // the values worth suggesting
  };

  std::string usage;
  std::string description;
  std::vector<Option> options;
  std::string footer;  // set out already
};

struct CommandHelp : Help {
  std::string name;  // "run", or "nsys profile"
  std::string job;   // one line; empty for a command's own commands
};

void write_help(const terminal::Terminal& out, const Help& help);

// man_page.cpp
void write_man_page(const terminal::Terminal& out, std::span<const CommandHelp> commands,
                    std::string_view version);

// completion.cpp
void write_bash_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);
void write_zsh_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);
void write_fish_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);

}  // namespace warpmeter::cmdline

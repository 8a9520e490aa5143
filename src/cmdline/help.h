// A command's help as data, from which --help, the man page and the completion scripts are made.
#pragma once

#include <span>
#include <vector>

#include "terminal/terminal.h"

namespace warpmeter::cmdline {

// A command throws this when it is given --help.
struct Help {
  struct Option {
    std::string names;        // "-o,--output"
    std::string placeholder;  // empty if the option takes no value
    std::string description;
    std::vector<std::string> choices;  // the values that shell completion offers
  };

  std::string usage;
  std::string description;
  std::vector<Option> options;
  std::string footer;  // preformatted, so it is not wrapped
};

struct CommandHelp : Help {
  std::string name;     // "run", or "nsys profile"
  std::string summary;  // one line; empty for a subcommand
};

void write_help(const terminal::Terminal& out, const Help& help);

// Defined in man_page.cpp.
void write_man_page(const terminal::Terminal& out, std::span<const CommandHelp> commands,
                    std::string_view version);

// Defined in completion.cpp.
void write_bash_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);
void write_zsh_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);
void write_fish_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands);

}  // namespace warpmeter::cmdline

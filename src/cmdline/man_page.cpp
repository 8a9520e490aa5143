// Generates warpmeter(1) in roff, with the man macros.

#include <map>

#include "base/format.h"
#include "base/text.h"
#include "cmdline/help.h"

namespace warpmeter::cmdline {
namespace {

constexpr std::string_view man_page_header = R"(.SH NAME
warpmeter \- a CUDA profiler that needs no root and no hardware counters
.SH SYNOPSIS
.B warpmeter
.I COMMAND
.RI [ ARG ...]
.SH DESCRIPTION
warpmeter records the timeline and the kernel metrics of unmodified CUDA programs, monitors GPUs
without locking other profilers out, and diagnoses the cause when profiling fails. Start with
.BR "warpmeter run ./app" .)";

constexpr std::string_view man_page_footer = R"(.SH EXIT STATUS
A command that runs a program exits with that program's status: 128+N after signal N, and 126 or 127
if it could not start. Otherwise 0 is success, 1 is a failure or a finding, and 2 is a usage error.
.SH ENVIRONMENT
.TP
.B WARPMETER_CUPTI
The CUPTI library to use, or its folder.
.TP
.B WARPMETER_NO_PINNED_MEMORY
If this is set, counting pins no host memory, and each counted launch waits for its kernel.
.TP
.B NO_COLOR
If this is set, the output is not coloured.
.SH SEE ALSO
The manual, in
.I share/doc/warpmeter
of the installation.)";

std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> special{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    const auto found = special.find(letter);
    escaped += found != special.end() ? found->second : std::string_view(&letter, 1);
  }
  return escaped;
}

void write_man_section(const terminal::Terminal& out, const CommandHelp& command) {
  out.line(sformat(".SS warpmeter {}\n{}", roff(command.usage), roff(command.description)));
  for (const Help::Option& option : command.options) {
    if (option.names.ends_with("--help")) continue;
    out.line(sformat(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}", roff(option.names), roff(option.placeholder),
                     roff(option.description)));
  }
  if (command.footer.empty()) return;
  out.line(".PP\n.nf");
  for (const std::string_view line : split(trim(command.footer, "\n"), '\n')) out.line(roff(line));
  out.line(".fi");
}

}  // namespace

void write_man_page(const terminal::Terminal& out, std::span<const CommandHelp> commands,
                    std::string_view version) {
  out.line(
      sformat(".TH WARPMETER 1 \"\" \"warpmeter {}\"\n.nh\n.ad l\n{}", version, man_page_header));
  for (const CommandHelp& command : commands) {
    if (!command.summary.empty())
      out.line(sformat(".TP\n.B {}\n{}.", command.name, roff(command.summary)));
  }
  out.line(".SH COMMANDS");
  for (const CommandHelp& command : commands) write_man_section(out, command);
  out.line(man_page_footer);
}

}  // namespace warpmeter::cmdline

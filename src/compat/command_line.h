// Parses the command line of an emulated tool (nsys, ncu or nvprof) from a table of its flags, and
// builds the equivalent options of a warpmeter command.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "base/text.h"
#include "cmdline/help.h"

namespace warpmeter::compat {

using terminal::Terminal;

// How the emulation treats a flag. This also determines the meaning of `Flag::text`.
enum class Handling : std::uint8_t {
  forwarded,    // The value goes unchanged to the warpmeter option named by `text`.
  handled,      // The emulation's code reads the value. `text` is the flag's help.
  ignored,      // Accepted silently: its effect happens anyway, or makes no difference here.
  unsupported,  // Accepted with the note "warpmeter does not `text`".
};

// Whether `name` begins with any of the space-separated `prefixes`.
bool has_any_prefix(std::string_view name, std::string_view prefixes);

// The placeholder of a Boolean flag whose value may be omitted, which means true.
inline constexpr std::string_view optional_bool = "[true|false]";

struct Flag {
  // Aliases are comma-separated, as in "-o,--output". Different flags that are treated alike may
  // share a row, space-separated.
  std::string_view names;
  std::string_view placeholder;  // empty if the flag takes no value
  Handling handling = Handling::handled;
  std::string_view text;
  // For an unsupported flag, the space-separated values that need no note.
  std::string_view supported_values = "none false off no 0";
};

struct Syntax {
  std::string_view usage;
  std::string_view description;
  std::span<const Flag> flags;
  bool runs_program = true;  // if so, the first operand ends the flags
};

// Flags are looked up by their last alias. As in NVIDIA's tools, a value may follow "=" or be the
// next argument, and a long name may be abbreviated to any unambiguous prefix.
class CommandLine {
 public:
  // Throws UsageError, or cmdline::Help for --help.
  CommandLine(const Syntax& syntax, Words arguments);

  [[nodiscard]] bool has(std::string_view flag) const { return values_.contains(flag); }
  [[nodiscard]] Words values(std::string_view flag) const;
  // Returns the flag's last value, or `fallback` if the flag was not given.
  [[nodiscard]] std::string value(std::string_view flag, std::string_view fallback = {}) const;
  // Returns the comma-separated items of all the flag's values.
  [[nodiscard]] Words items(std::string_view flag) const;
  [[nodiscard]] bool is_on(std::string_view flag, bool fallback = false) const;
  // Returns the one of the space-separated `choices` that was given, ignoring case. The first
  // choice is the default. Throws UsageError for any other value.
  [[nodiscard]] std::string choice(std::string_view flag, std::string_view choices) const;

  // Appends an option and its value to `forwarded_options`.
  void forward(std::string_view option, std::string_view value);
  // Returns the arguments for the warpmeter command: `forwarded_options`, "--" and the operands.
  [[nodiscard]] Words forwarded_arguments() const;

  // Notes that `request` is ignored. `feature` completes the sentence "warpmeter does not ...".
  void note_unsupported(std::string_view request, std::string_view feature);
  // Prints a line on standard error for each unsupported feature that was requested.
  void print_notes() const;

  Words operands;
  Words forwarded_options;

 private:
  void record_flag(const Flag& flag, std::string_view name, const std::string& value);

  std::map<std::string_view, Words> values_;
  std::map<std::string, Words> unsupported_;  // the ignored requests, by feature
};

}  // namespace warpmeter::compat

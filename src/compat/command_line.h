// Another tool's command line, read by a table of its flags.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "base/text.h"
#include "cmdline/help.h"

namespace warpmeter::compat {

enum class Use : std::uint8_t {
  passed,    // `text` is our own option, which gets the value as it is
  read,      // `text` is its help, and the command asks for its value
  needless,  // what it asks for happens anyway, or makes no difference here
  lacking,   // `text` is what we do not do
};

// Whether `name` begins with any of `starts`, which have spaces between.
bool begins_as(std::string_view name, std::string_view starts);

// A placeholder for a value that may be left out, and is then true.
inline constexpr std::string_view truth = "[true|false]";

struct Flag {
  std::string_view names;        // "-o,--output". Like flags may share a row, with spaces between.
  std::string_view placeholder;  // empty if it takes no value
  Use use = Use::read;
  std::string_view text;
  std::string_view harmless = "none false off no 0";  // the values that ask for nothing we lack
};

struct Syntax {
  std::string_view usage;
  std::string_view description;
  std::span<const Flag> flags;
  bool runs_program = true;  // so its first operand ends the flags
};

// Flags are asked for by their last name. As in NVIDIA's tools, a value may follow "=" or be the
// next word, and a long name may be cut short while it is clear which is meant.
class CommandLine {
 public:
  // Throws UsageError, or cmdline::Help if that was asked for.
  CommandLine(const Syntax& syntax, const Words& arguments);

  [[nodiscard]] bool has(std::string_view flag) const { return values_.contains(flag); }
  [[nodiscard]] Words values(std::string_view flag) const;
  // The last that was given.
  [[nodiscard]] std::string value(std::string_view flag, std::string_view otherwise = {}) const;
  // Of all its values, between commas.
  [[nodiscard]] Words items(std::string_view flag) const;
  [[nodiscard]] bool is_on(std::string_view flag, bool otherwise = false) const;
  // One of `choices`, which have spaces between. The first is the default.
  [[nodiscard]] std::string choice(std::string_view flag, std::string_view choices) const;

  // Adds to the options of our own command.
  void pass(std::string_view option, std::string_view value);
  // Those, and then the operands.
  [[nodiscard]] Words own_arguments() const;

  // Notes that `asked` is passed over, because warpmeter does not do `what`.
  void lack(std::string_view asked, std::string_view what);
  // On standard error, a line for each such thing.
  void write_notes() const;

  Words operands;
  Words own_options;

 private:
  void take(const Flag& flag, std::string_view name, const std::string& value);

  std::map<std::string_view, Words> values_;
  std::map<std::string, Words> lacks_;
};

}  // namespace warpmeter::compat

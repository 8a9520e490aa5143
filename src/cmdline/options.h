// One command's options. CLI11 is slow to compile, so only this file's source includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "cmdline/help.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace warpmeter::cmdline {

// `names` are as "-o,--output". Whatever is wrong is thrown as a UsageError, and --help throws a
// Help.
class Options {
 public:
  Options(std::string usage, const std::string& description, std::string footer = {});
  ~Options();

  void flag(const std::string& names, bool& set, const std::string& help);
  // `take` is called each time that the option is given.
  void value(const std::string& names, const std::string& placeholder,
             const std::function<void(const std::string&)>& take, const std::string& help);
  void text(const std::string& names, const std::string& placeholder, std::string& set,
            const std::string& help);
  void time(const std::string& names, std::optional<Duration>& set, const std::string& help);
  void number(const std::string& names, std::optional<std::uint64_t>& set, const std::string& help);

  template <class Value>
  void choice(const std::string& names, Value& set,
              const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    Words spellings;
    spellings.reserve(choices.size());
    for (const auto& choice : choices) spellings.push_back(choice.first);
    one_of(names, spellings, [&set, choices](std::size_t at) { set = choices[at].second; }, help);
  }

  // What a shell should offer for the option that was added last.
  void suggest(Words values);

  // Returns the words that are not options. At least one is needed, which errors call `operand`.
  Words parse(const Words& arguments, const std::string& operand);
  // For a command that takes none.
  void parse_alone(const Words& arguments);
  // The same as `parse`, but the first such word ends the options.
  Words parse_before_command(const Words& arguments);

 private:
  Words operands_in(const Words& arguments);
  void one_of(const std::string& names, const Words& spellings,
              const std::function<void(std::size_t)>& take, const std::string& help);

  std::unique_ptr<CLI::App> app_;
  Help help_;
};

}  // namespace warpmeter::cmdline

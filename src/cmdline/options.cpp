#include "cmdline/options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::cmdline {
namespace {

std::string long_name(const std::string& names) { return std::string(split(names, ',').back()); }

}  // namespace

Options::Options(std::string usage, const std::string& description, std::string footer)
    : app_(std::make_unique<CLI::App>()),
      help_{std::move(usage),
            description,
            {{"-h,--help", "", "Print this help."}},
            std::move(footer)} {
  // Operands are taken from the leftovers: as positionals, CLI11 would split "[a,b]" in two.
  app_->allow_extras();
}

Options::~Options() = default;

void Options::flag(const std::string& names, bool& set, const std::string& help) {
  app_->add_flag(names, set);
  help_.options.push_back({names, "", help});
}

void Options::value(const std::string& names, const std::string& placeholder,
                    const std::function<void(const std::string&)>& take, const std::string& help) {
  const auto take_all = [take](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  app_->add_option(names, CLI::callback_t(take_all))->take_all();
  help_.options.push_back({names, placeholder, help});
}

void Options::suggest(Words values) { help_.options.back().choices = std::move(values); }

void Options::text(const std::string& names, const std::string& placeholder, std::string& set,
                   const std::string& help) {
  const auto take = [&set, names](const std::string& word) {
    if (word.empty()) throw UsageError("{} cannot be empty", long_name(names));
    set = word;
  };
  value(names, placeholder, take, help);
}

void Options::time(const std::string& names, std::optional<Duration>& set,
                   const std::string& help) {
  const auto take = [&set, names](const std::string& word) {
    set = parse_time(word);
    if (!set) {
      throw UsageError("{} takes a time such as 2, 1.5s or 300ms, not '{}'", long_name(names),
                       word);
    }
  };
  value(names, "TIME", take, help);
}

void Options::number(const std::string& names, std::optional<std::uint64_t>& set,
                     const std::string& help) {
  const auto take = [&set, names](const std::string& word) {
    const std::int64_t given = parse_integer(word).value_or(-1);
    if (given < 0) throw UsageError("{} takes a whole number, not '{}'", long_name(names), word);
    set = given;
  };
  value(names, "N", take, help);
}

void Options::one_of(const std::string& names, const Words& spellings,
                     const std::function<void(std::size_t)>& take, const std::string& help) {
  const auto look_up = [=](const std::string& word) {
    const auto found = std::ranges::find(spellings, word);
    if (found == spellings.end()) {
      throw UsageError("{} is one of {}, not '{}'", long_name(names), join(spellings, ", "), word);
    }
    take(found - spellings.begin());
  };
  value(names, join(spellings, "|"), look_up, help);
  suggest(spellings);
}

Words Options::operands_in(const Words& arguments) {
  try {
    app_->parse(Words(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    throw Help(help_);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}", error.what());
  }
  Words operands = app_->remaining();
  for (auto word = operands.begin(); word != operands.end(); ++word) {
    if (*word == "--") {
      operands.erase(word);
      break;
    }
    if (word->starts_with('-')) throw UsageError("there is no option {}", *word);
    if (app_->get_prefix_command()) break;
  }
  return operands;
}

Words Options::parse(const Words& arguments, const std::string& operand) {
  Words operands = operands_in(arguments);
  if (operands.empty()) throw UsageError("name a {}", operand);
  return operands;
}

void Options::parse_alone(const Words& arguments) {
  const Words operands = operands_in(arguments);
  if (!operands.empty()) throw UsageError("'{}' is not an option", operands.front());
}

Words Options::parse_before_command(const Words& arguments) {
  app_->prefix_command();
  return parse(arguments, "program to run");
}

}  // namespace warpmeter::cmdline

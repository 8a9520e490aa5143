#include "compat/command_line.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace warpmeter::compat {
namespace {

std::optional<std::string_view> spelled_in(std::string_view list, std::string_view word) {
  for (const std::string_view each : split(list, ' ')) {
    if (equals_ignoring_case(each, word)) return each;
  }
  return std::nullopt;
}

std::optional<bool> truth_of(std::string_view word) {
  if (spelled_in("true yes on 1", word)) return true;
  return spelled_in("false no off 0", word) ? std::optional(false) : std::nullopt;
}

struct Found {
  const Flag* flag = nullptr;
  std::string_view name;  // its last
};

Found find_flag(std::span<const Flag> flags, std::string_view word) {
  std::map<std::string_view, Found> longer;
  for (const Flag& flag : flags) {
    for (const std::string_view one : split(flag.names, ' ')) {
      const auto names = split(one, ',');
      for (const std::string_view name : names) {
        if (name == word) return {&flag, names.back()};
        if (word.size() > 2 && name.starts_with(word)) longer[names.back()] = {&flag, names.back()};
      }
    }
  }
  if (longer.empty()) throw UsageError("there is no option {}", word);
  // Scripts that say --target-process are older than --target-processes-filter.
  if (longer.rbegin()->first.starts_with(longer.begin()->first)) return longer.begin()->second;
  Words names;
  for (const auto& [name, found] : longer) names.emplace_back(name);
  throw UsageError("{} could be any of {}", word, join(names, ", "));
}

cmdline::Help help_from(const Syntax& syntax) {
  cmdline::Help help{std::string(syntax.usage), std::string(syntax.description)};
  std::map<Use, Words> others;
  for (const Flag& flag : syntax.flags) {
    if (flag.use == Use::needless || flag.use == Use::lacking) {
      for (const std::string_view one : split(flag.names, ' ')) others[flag.use].emplace_back(one);
      continue;
    }
    cmdline::Help::Option& option = help.options.emplace_back(cmdline::Help::Option{
        std::string(flag.names), std::string(flag.placeholder),
        flag.use == Use::read ? std::string(flag.text) : sformat("warpmeter's {}.", flag.text)});
    const auto choices = split(trim(flag.placeholder, "[]"), '|');
    if (choices.size() > 1) option.choices.assign(choices.begin(), choices.end());
  }
  for (const auto& [use, names] : others) {
    help.footer += use == Use::needless ? "Taken, and needless here:\n"
                                        : "Taken, with a note that warpmeter does not do that:\n";
    for (const std::string& line : wrap(join(names, " "), 70)) help.footer += "  " + line + "\n";
  }
  return help;
}

// "--name=value", "-ovalue" or "-o=value"
std::pair<std::string, std::optional<std::string>> name_and_value(const std::string& word) {
  const std::size_t end = word.starts_with("--") ? word.find('=') : 2;
  if (end >= word.size()) return {word, std::nullopt};
  return {word.substr(0, end), word.substr(word[end] == '=' ? end + 1 : end)};
}

// For a flag that has a value, and no "=".
bool takes_next(const Flag& flag, std::string_view name, std::span<const std::string> rest) {
  if (flag.placeholder == truth) return !rest.empty() && truth_of(rest.front());
  if (rest.empty()) throw UsageError("{} needs a value", name);
  return true;
}

}  // namespace

bool begins_as(std::string_view name, std::string_view starts) {
  return std::ranges::any_of(split(starts, ' '),
                             [&](auto start) { return name.starts_with(start); });
}

CommandLine::CommandLine(const Syntax& syntax, const Words& arguments) {
  auto word = arguments.begin();
  for (; word != arguments.end() && *word != "--"; ++word) {
    if (!word->starts_with('-') || *word == "-") {
      if (syntax.runs_program) break;
      operands.push_back(*word);
      continue;
    }
    auto [spelling, value] = name_and_value(*word);
    if (spelling == "-h" || spelling == "--help") throw help_from(syntax);
    const auto [flag, name] = find_flag(syntax.flags, spelling);
    const bool bare = flag->placeholder.empty();
    if (bare && value) throw UsageError("{} takes no value", name);
    if (!bare && !value && takes_next(*flag, name, {word + 1, arguments.end()})) value = *++word;
    take(*flag, name, value.value_or("true"));
  }
  if (word != arguments.end() && *word == "--") ++word;
  operands.insert(operands.end(), word, arguments.end());
}

void CommandLine::take(const Flag& flag, std::string_view name, const std::string& value) {
  values_[name].push_back(value);
  if (flag.use == Use::lacking && !spelled_in(flag.harmless, value)) lack(name, flag.text);
  if (flag.use != Use::passed) return;
  own_options.emplace_back(flag.text);
  if (!flag.placeholder.empty()) own_options.push_back(value);
}

Words CommandLine::values(std::string_view flag) const {
  return has(flag) ? values_.at(flag) : Words{};
}

std::string CommandLine::value(std::string_view flag, std::string_view otherwise) const {
  return has(flag) ? values_.at(flag).back() : std::string(otherwise);
}

Words CommandLine::items(std::string_view flag) const {
  Words all;
  for (const std::string& list : values(flag)) {
    for (const std::string_view item : split(list, ',')) all.emplace_back(trim(item));
  }
  return all;
}

bool CommandLine::is_on(std::string_view flag, bool otherwise) const {
  if (!has(flag)) return otherwise;
  const auto on = truth_of(value(flag));
  if (!on) throw UsageError("{} is true or false, not '{}'", flag, value(flag));
  return *on;
}

std::string CommandLine::choice(std::string_view flag, std::string_view choices) const {
  const auto chosen = spelled_in(choices, value(flag, split(choices, ' ').front()));
  if (!chosen) throw UsageError("{} is one of {}; not '{}'", flag, choices, value(flag));
  return std::string(*chosen);
}

void CommandLine::pass(std::string_view option, std::string_view value) {
  own_options.emplace_back(option);
  own_options.emplace_back(value);
}

Words CommandLine::own_arguments() const {
  Words words = own_options;
  words.emplace_back("--");
  words.insert(words.end(), operands.begin(), operands.end());
  return words;
}

void CommandLine::lack(std::string_view asked, std::string_view what) {
  Words& all = lacks_[std::string(what)];
  if (std::ranges::count(all, asked) == 0) all.emplace_back(asked);
}

void CommandLine::write_notes() const {
  for (const auto& [what, asked] : lacks_)
    terminal::print_message(
        sformat("going on without {}: warpmeter does not {}.", join(asked, ", "), what));
}

}  // namespace warpmeter::compat

#include "run/output_name.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/new_file.h"
#include "base/text.h"
#include "base/units.h"
#include "model/rank.h"

namespace warpmeter::run {
namespace {

// `rest` begins just after "%q", and is advanced past the closing brace.
std::string consume_variable(std::string_view& rest) {
  const std::size_t close = rest.find('}');
  if (!rest.starts_with('{') || close == std::string_view::npos) {
    throw UsageError("%q in the output name needs a variable, as in %q{{RANK}}");
  }
  const std::string name(rest.substr(1, close - 1));
  rest.remove_prefix(close + 1);
  const auto value = get_variable(name.c_str());
  if (!value) throw UsageError("the output name uses the variable {}, which is not set", name);
  return *value;
}

std::string consume_placeholder(std::string_view& rest, int number) {
  const std::string_view letter = rest.substr(0, 1);
  rest.remove_prefix(letter.size());
  if (letter == "p") return std::to_string(::getpid());
  if (letter == "h") return host_name();
  if (letter == "n") return std::to_string(number);
  if (letter == "r") return std::to_string(rank_of_this_process().value_or(0));
  if (letter == "q") return consume_variable(rest);
  if (letter == "%") return "%";
  throw UsageError("the output name has %{}, which is none of %p, %h, %n, %r, %q{{VAR}} and %%",
                   letter);
}

// All ranks get the same command line, so the host and rank are appended to a name that they would
// share. If the last number in the name is the rank, a shell has already substituted it.
std::string with_rank_label(std::string pattern) {
  const auto rank = rank_of_this_process();
  if (!rank || is_only_rank()) return pattern;
  if (contains(pattern, "%r") || contains(pattern, "%p") || contains(pattern, "%q")) return pattern;
  if (pattern.ends_with(report::extension))
    pattern.resize(pattern.size() - report::extension.size());
  constexpr const char* digits = "0123456789";
  const std::string_view head(pattern.data(), pattern.find_last_of(digits) + 1);
  const bool has_rank = parse_integer(head.substr(head.find_last_not_of(digits) + 1)) == *rank;
  if (has_rank || pattern.ends_with('/')) return pattern;
  return pattern + (contains(pattern, "%h") ? "-rank%r" : "-%h-rank%r");
}

bool is_taken(const Path& path) {
  std::error_code unreachable;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unreachable));
}

}  // namespace

std::string expand_name(std::string_view pattern, int number) {
  std::string name;
  for (std::string_view rest = pattern; !rest.empty();) {
    const char next = rest.front();
    rest.remove_prefix(1);
    name += next == '%' ? consume_placeholder(rest, number) : std::string(1, next);
  }
  if (name.empty() || name.ends_with('/')) {
    throw UsageError("the output name '{}' does not name a file", name);
  }
  return name;
}

std::string escape_placeholders(std::string_view text) {
  std::string pattern;
  for (const char letter : text) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

LiteralPlaceholders keep_bad_placeholders(std::string_view pattern) {
  LiteralPlaceholders result;
  while (contains(pattern, "%")) {
    std::string_view rest = pattern.substr(pattern.find('%') + 1);
    try {
      consume_placeholder(rest, 1);
      result.pattern += pattern.substr(0, pattern.size() - rest.size());
      pattern = rest;
    } catch (const UsageError& error) {
      result.problems.emplace_back(error.what());
      result.pattern.append(pattern.substr(0, pattern.find('%'))).append("%%");
      pattern.remove_prefix(pattern.find('%') + 1);
    }
  }
  result.pattern += pattern;
  return result;
}

Path OutputName::expand(int number) const {
  std::string name = naming_.folder / expand_name(naming_.pattern, number);
  if (!name.ends_with(naming_.extension)) name += naming_.extension;
  return name;
}

OutputName::OutputName(OutputNaming naming) : naming_(std::move(naming)) {
  if (naming_.labels_ranks) naming_.pattern = with_rank_label(naming_.pattern);
  path_ = expand(1);
  numbered_ = path_ != expand(2);
  if (path_.parent_path() != expand(2).parent_path()) {
    throw UsageError("%n can number the report, but not its folder");
  }
  const auto first_report = [this] { return with_suffix(naming_.first_suffix).path(); };
  for (int number = 2; numbered_ && (is_taken(path_) || is_taken(first_report())); ++number)
    path_ = expand(number);
  check_free(path_, naming_.replace);
  check_free(first_report(), naming_.replace);
}

OutputName OutputName::with_suffix(std::string_view suffix) const {
  OutputName further = *this;
  std::string name = path_;
  further.path_ = name.insert(name.size() - naming_.extension.size(), suffix);
  further.numbered_ = false;
  return further;
}

OutputName OutputName::replacing(const Path& report) const {
  OutputName same = *this;
  same.path_ = report;
  same.naming_.replace = true;
  same.numbered_ = false;
  return same;
}

OutputName OutputName::in_same_folder(const Path& folder) const {
  OutputName moved = *this;
  moved.path_ = folder / path_.filename();
  return moved;
}

OutputName OutputName::in_folder(const Path& folder) const {
  OutputName moved = in_same_folder(folder);
  moved.naming_.replace = false;
  return moved;
}

Path OutputName::publish(const Path& finished) const {
  if (naming_.replace && !numbered_ && ::rename(finished.c_str(), path_.c_str()) == 0) return path_;
  Path name = path_;
  for (int number = 2; !rename_if_absent(finished, name); ++number) {
    name = numbered_
               ? path_.parent_path() / expand(number).filename()
               : Path(path_).replace_extension(sformat("{}{}", number, path_.extension().native()));
  }
  return name;
}

}  // namespace warpmeter::run

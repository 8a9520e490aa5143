#include "cli/output_name.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "report/schema.h"

namespace warpmeter::cli {
namespace {

// `rest` begins after "%q", and is left after the closing brace.
std::string take_variable(std::string_view& rest) {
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

std::string take_placeholder(std::string_view& rest, int number) {
  const std::string_view letter = rest.substr(0, 1);
  rest.remove_prefix(letter.size());
  if (letter == "p") return std::to_string(::getpid());
  if (letter == "h") return host_name();
  if (letter == "n") return std::to_string(number);
  if (letter == "q") return take_variable(rest);
  if (letter == "%") return "%";
  throw UsageError("the output name has %{}, which is none of %p, %h, %n, %q{{VAR}} and %%",
                   letter);
}

// What is there, without following a link.
std::optional<mode_t> kind_at(const Path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0) return status.st_mode & S_IFMT;
  if (errno != ENOENT) throw SystemError("cannot write", path.native());
  return std::nullopt;
}

}  // namespace

Path OutputName::expand(int number) const {
  std::string name;
  for (std::string_view rest = pattern_; !rest.empty();) {
    const char next = rest.front();
    rest.remove_prefix(1);
    name += next == '%' ? take_placeholder(rest, number) : std::string(1, next);
  }
  if (name.empty() || name.ends_with('/')) {
    throw UsageError("the output name '{}' does not name a file", name);
  }
  if (!name.ends_with(report::extension)) name += report::extension;
  return name;
}

OutputName::OutputName(std::string pattern, bool replace)
    : pattern_(std::move(pattern)), replace_(replace), path_(expand(1)) {
  numbered_ = path_ != expand(2);
  if (path_.parent_path() != expand(2).parent_path()) {
    throw UsageError("%n can number the report, but not its folder");
  }
  for (int number = 2; numbered_ && kind_at(path_); ++number) path_ = expand(number);
  const auto existing = kind_at(path_);
  if (existing && *existing != S_IFREG && *existing != S_IFLNK) {
    throw Error("{} exists and is not a file: choose another name with -o", path_.native());
  }
  if (existing && !replace_) {
    throw Error("{} exists: replace it with -f, or choose another name with -o", path_.native());
  }
}

Path OutputName::publish(const Path& finished) const {
  if (replace_ && !numbered_ && ::rename(finished.c_str(), path_.c_str()) == 0) return path_;
  Path name = path_;
  for (int number = 2; !rename_if_absent(finished, name); ++number) {
    name = numbered_ ? expand(number)
                     : Path(path_).replace_extension(sformat("{}{}", number, report::extension));
  }
  return name;
}

}  // namespace warpmeter::cli

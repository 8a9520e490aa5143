// The name of a run's report: expands the -o pattern, and never overwrites a file without -f.
#pragma once

#include <string>

#include "base/file.h"
#include "base/text.h"
#include "report/schema.h"

namespace warpmeter::run {

struct OutputNaming {
  std::string pattern = "report%n";
  bool replace = false;
  std::string extension{report::extension};
  bool labels_ranks = true;  // append -HOST-rankN to a name that all ranks would share
  Path folder;               // in which a relative pattern is resolved, if not the current one
  std::string first_suffix;  // %n and -f look at the name with this suffix too
  bool temporary = false;    // the report is removed after use, so the user is not told its path

  // A script for nsys, ncu or nvprof expects exactly the file name that the tool would write.
  void emulate_tool(std::string_view tool_extension) {
    extension = tool_extension;
    labels_ranks = false;
  }
};

// Expands %p, %h, %r, %q{VAR} and %%, and replaces %n with `number`. Throws UsageError.
std::string expand_name(std::string_view pattern, int number = 1);

// Returns a pattern that expands to `text`.
std::string escape_placeholders(std::string_view text);

struct LiteralPlaceholders {
  std::string pattern;
  Words problems;  // one for each placeholder that was made literal
};

// Escapes each placeholder that `expand_name` would reject, so that it stays in the name as typed.
LiteralPlaceholders keep_bad_placeholders(std::string_view pattern);

class OutputName {
 public:
  // Throws if the pattern is invalid, or if the file exists or cannot be created. The user thus
  // finds out before the program runs.
  explicit OutputName(OutputNaming naming);

  [[nodiscard]] const Path& path() const { return path_; }

  // Returns the same file name in a different folder, where -f does not apply.
  [[nodiscard]] OutputName in_folder(const Path& folder) const;
  // Like `in_folder`, but `folder` is the absolute path of the requested folder, so -f applies.
  [[nodiscard]] OutputName in_same_folder(const Path& folder) const;

  // Returns the name of a further report of the same run, such as report1.2.wmrep.
  [[nodiscard]] OutputName with_suffix(std::string_view suffix) const;
  // Returns the name that overwrites an earlier report of the same run.
  [[nodiscard]] OutputName replacing(const Path& report) const;

  // Moves the finished report into place and returns its path. If another file has taken the name
  // in the meantime, the report gets a numbered name.
  [[nodiscard]] Path publish(const Path& finished) const;

 private:
  [[nodiscard]] Path expand(int number) const;

  OutputNaming naming_;
  bool numbered_ = false;
  Path path_;
};

}  // namespace warpmeter::run

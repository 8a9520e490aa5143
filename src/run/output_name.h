// Where a run's report goes: the -o pattern, and the rule that nothing is overwritten unasked.
#pragma once

#include <string>

#include "base/file.h"
#include "report/schema.h"

namespace warpmeter::run {

struct OutputNaming {
  std::string pattern = "report%n";
  bool replace = false;
  std::string_view extension = report::extension;
  bool labels_ranks = true;
  bool temporary = false;  // the report is removed again, so the user is not told where it is

  // Another tool's script goes on to use the name that the tool would have written.
  void emulate_tool(std::string_view its_extension) {
    extension = its_extension;
    labels_ranks = false;
  }
};

// Fills in %p, %h, %r, %q{VAR}, %%, and `number` for %n. Throws UsageError.
std::string expand_name(std::string_view pattern, int number = 1);

class OutputName {
 public:
  // Throws now if the pattern is wrong, or the name is taken or impossible.
  explicit OutputName(OutputNaming naming);

  [[nodiscard]] const Path& path() const { return path_; }

  // The same name in another folder, where it replaces nothing.
  [[nodiscard]] OutputName in_folder(const Path& folder) const;
  // The same, but for the folder that was asked for under its absolute name, where -f still holds.
  [[nodiscard]] OutputName in_same_folder(const Path& folder) const;

  // Moves the finished report into place and returns its name. That is another one if someone
  // took this one in the meantime.
  [[nodiscard]] Path publish(const Path& finished) const;

 private:
  [[nodiscard]] Path expand(int number) const;

  OutputNaming naming_;
  bool numbered_ = false;
  Path path_;
};

}  // namespace warpmeter::run

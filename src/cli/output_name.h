// Where a run's report goes: the -o pattern, and the rule that nothing is overwritten unasked.
#pragma once

#include <string>

#include "base/file.h"

namespace warpmeter::cli {

class OutputName {
 public:
  // Throws now if the pattern is wrong, or the name is taken or impossible.
  OutputName(std::string pattern, bool replace);

  [[nodiscard]] const Path& path() const { return path_; }

  // Moves the finished report into place and returns its name. That is another one if someone
  // took this one in the meantime.
  [[nodiscard]] Path publish(const Path& finished) const;

 private:
  [[nodiscard]] Path expand(int number) const;

  std::string pattern_;
  bool replace_;
  bool numbered_ = false;
  Path path_;
};

}  // namespace warpmeter::cli

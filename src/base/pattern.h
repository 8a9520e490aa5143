// POSIX extended regular expressions. std::regex overflows the stack on long kernel names.
#pragma once

#include <regex.h>

#include <string>

namespace warpmeter {

class Pattern {
 public:
  // Throws UsageError with the reason.
  explicit Pattern(const std::string& expression);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { ::regfree(&compiled_); }

  [[nodiscard]] bool occurs_in(const std::string& text) const {
    return ::regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

}  // namespace warpmeter

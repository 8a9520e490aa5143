// POSIX extended regular expressions. std::regex overflows the stack on long kernel names.
#pragma once

#include <regex.h>

#include <string>

namespace warpmeter {

class Regex {
 public:
  // Throws UsageError, with the reason, if the expression is invalid.
  explicit Regex(const std::string& expression);
  Regex(const Regex&) = delete;
  Regex& operator=(const Regex&) = delete;
  ~Regex() { ::regfree(&compiled_); }

  [[nodiscard]] bool search(const std::string& text) const {
    return ::regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

}  // namespace warpmeter

// The exceptions warpmeter throws. Their text is written for the user and names the cause.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

#include "base/format.h"

namespace warpmeter {

class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> pattern, Args&&... args)
      : std::runtime_error(sformat(pattern, std::forward<Args>(args)...)) {}
};

// Thrown when the command line is invalid.
class UsageError : public Error {
 public:
  using Error::Error;
};

inline std::string error_text(int code) { return std::generic_category().message(code); }

// Thrown when a system call fails. The message is "ACTION SUBJECT: REASON".
class SystemError : public Error {
 public:
  SystemError(std::string_view action, std::string_view subject, int code = errno)
      : Error("{} {}: {}", action, subject, error_text(code)), code_(code) {}

  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

}  // namespace warpmeter

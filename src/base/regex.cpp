#include "base/regex.h"

#include <array>

#include "base/error.h"

namespace warpmeter {

Regex::Regex(const std::string& expression) {
  const int error = ::regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_NOSUB);
  if (error == 0) return;
  std::array<char, 128> reason{};
  ::regerror(error, &compiled_, reason.data(), reason.size());
  throw UsageError("'{}' is not a regular expression: {}", expression, reason.data());
}

}  // namespace warpmeter

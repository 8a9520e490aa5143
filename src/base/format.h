// String formatting with fmt, whose implementation is compiled once instead of into every file.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

namespace warpmeter {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// Not named `format`: argument-dependent lookup would make that ambiguous with std::format.
template <class... Args>
std::string sformat(fmt::format_string<Args...> pattern, Args&&... args) {
#if FMT_VERSION >= 100000
  return format_erased(pattern.get(), fmt::make_format_args(args...));
#else
  return format_erased(pattern, fmt::make_format_args(args...));
#endif
}

}  // namespace warpmeter

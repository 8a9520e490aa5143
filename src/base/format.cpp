// Debian has no static libfmt, and the package must run where nothing is installed.
#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace warpmeter {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace warpmeter

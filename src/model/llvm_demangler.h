// LLVM's Itanium demangler, with limits on the time, memory and stack that one name can take.
//
// A mangled name refers back to its own parts ("substitutions"), so 200 characters can stand for
// terabytes of text. LLVM sets no limits, so the syntax tree is measured before it is printed.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace warpmeter {

// The limit on a name, mangled or demangled. CUTLASS's names demangle to tens of kilobytes.
inline constexpr std::size_t max_name_size = std::size_t{256} << 10U;

// Returns the name as LLVM prints it, or nullopt if it is invalid, too large or too deeply nested.
std::optional<std::string> demangle_with_llvm(std::string_view mangled);

}  // namespace warpmeter

// A library loaded at run time. It is never unloaded: NVIDIA's leave threads and hooks behind.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace warpmeter::nvidia {

class SharedLibrary {
 public:
  // `name` is a path, or a file name for the loader to search for. Throws with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  // Null if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

  template <class Function>
  [[nodiscard]] Function* require(const char* symbol) const {
    auto* function = find<Function>(symbol);
    if (function == nullptr) throw_missing(symbol);
    return function;
  }

  [[nodiscard]] Path path() const;

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;
  [[noreturn]] void throw_missing(const char* symbol) const;

  void* handle_;
};

// The libraries that this process has loaded so far.
std::vector<Path> loaded_libraries();

}  // namespace warpmeter::nvidia

// Declares `member` as the function `symbol` of `library`, with the type from the vendor's header.
// The symbol is expanded first, so cuda.h's renaming (cuMemAlloc to cuMemAlloc_v2) is followed.
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define WARPMETER_BIND(member, symbol) \
  decltype(&symbol) member = library.require<decltype(symbol)>(WARPMETER_SPELL(symbol))
// NOLINTEND(bugprone-macro-parentheses)
#define WARPMETER_SPELL(symbol) #symbol

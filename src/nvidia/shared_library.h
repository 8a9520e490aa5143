// A library loaded with dlopen. It is never unloaded, because NVIDIA's libraries leave threads and
// hooks behind.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace warpmeter::nvidia {

class SharedLibrary {
 public:
  // `name` is a path, or a file name for the dynamic loader to search for. Throws Error with the
  // loader's message on failure.
  explicit SharedLibrary(const std::string& name);

  // Returns null if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

  // Throws Error if the library has no such function.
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

// Declares `member` as a pointer to the function `symbol` in `library`, with the type from NVIDIA's
// header. The symbol is macro-expanded first, so cuda.h's versioned names apply (cuMemAlloc becomes
// cuMemAlloc_v2).
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define WARPMETER_BIND(member, symbol) \
  decltype(&symbol) member = library.require<decltype(symbol)>(WARPMETER_STRINGIFY(symbol))
// Like WARPMETER_BIND, but the member is null if the library is too old to have the function.
#define WARPMETER_FIND(member, symbol) \
  decltype(&symbol) member = library.find<decltype(symbol)>(WARPMETER_STRINGIFY(symbol))
// NOLINTEND(bugprone-macro-parentheses)
#define WARPMETER_STRINGIFY(symbol) #symbol

// Redirects the calls that loaded libraries make to another library, by changing the addresses in
// their global offset tables. Calls by way of dlsym are not affected.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace warpmeter {

class ImportRedirector {
 public:
  // `replacements` stand for the functions of their names in the library that was loaded from
  // `provider`.
  ImportRedirector(std::string provider, std::map<std::string, void*, std::less<>> replacements)
      : provider_(std::move(provider)), replacements_(std::move(replacements)) {}

  // Does it in each library that has been loaded since the last call. One that links to the
  // provider is never unloaded.
  void redirect_new_libraries();

 private:
  const std::string provider_;
  const std::map<std::string, void*, std::less<>> replacements_;
  std::uint64_t loads_seen_ = 0;
  std::set<std::uintptr_t> done_;  // by the address of the dynamic section
};

}  // namespace warpmeter

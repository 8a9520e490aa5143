// Error messages of NVIDIA's tools and libraries, and the possible causes of each.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpmeter::doctor {

struct KnownError {
  std::string_view message;  // " ... " matches a short run of any text
  std::string_view causes;   // space-separated cause ids, most likely first
  // These are set only for an error code, whose symbolic name is then the message.
  std::string_view library;
  int number = 0;
};

std::span<const KnownError> all_known_errors();

// Returns the known errors in a log. Pasted logs may be line-wrapped, coloured or in UTF-16.
std::vector<const KnownError*> find_known_errors(std::string_view log);

}  // namespace warpmeter::doctor

// What other tools print when they fail, and the causes that each message may have.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpmeter::doctor {

struct KnownError {
  std::string_view message;  // " ... " stands for any few words
  std::string_view causes;   // the likeliest first, with spaces between
  // For an error code, whose name is then the message: its library and its number.
  std::string_view library;
  int number = 0;
};

std::span<const KnownError> all_known_errors();

// Those in a log as people paste it: wrapped, coloured, or in UTF-16.
std::vector<const KnownError*> find_known_errors(std::string_view pasted);

}  // namespace warpmeter::doctor

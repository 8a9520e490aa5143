#include "doctor/tool_log.h"

#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/error.h"

namespace warpmeter::doctor {

std::string read_tool_log(const std::string& name) {
  constexpr std::size_t max_size = 64'000'000;
  const auto throw_too_large = [&] {
    throw Error("{} is over 64 MB; pass the part with the error", name == "-" ? "the input" : name);
  };
  std::ifstream file;
  if (name != "-") {
    std::error_code not_regular;
    if (std::filesystem::is_directory(name, not_regular)) throw Error("{} is a folder", name);
    if (std::filesystem::file_size(name, not_regular) > max_size && !not_regular) throw_too_large();
    file.open(name, std::ios::binary);
    if (!file) throw SystemError("cannot open", name);
  }
  std::istream& input = name == "-" ? std::cin : file;
  std::string text;
  for (std::string block(65536, '\0'); input;) {
    text.append(block, 0, input.read(block.data(), std::ssize(block)).gcount());
    if (text.size() > max_size) throw_too_large();
  }
  return text;
}

}  // namespace warpmeter::doctor

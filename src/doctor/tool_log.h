// Reads the output of another tool for `doctor --explain`.
#pragma once

#include <string>

namespace warpmeter::doctor {

// Reads the file, or standard input if `name` is "-". Throws Error if the text is over 64 MB.
std::string read_tool_log(const std::string& name);

}  // namespace warpmeter::doctor

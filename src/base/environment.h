// This process's surroundings: its variables, its host and its own file.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"

namespace warpmeter {

using Environment = std::map<std::string, std::string>;

std::optional<std::string> get_variable(const char* name);
// As get_variable, but an empty value counts as unset.
std::optional<std::string> get_nonempty_variable(const char* name);

std::string host_name();
Path executable_path();

}  // namespace warpmeter

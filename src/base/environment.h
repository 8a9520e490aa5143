// The environment variables, host name and executable of this process.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"

namespace warpmeter {

using Environment = std::map<std::string, std::string>;

std::optional<std::string> get_variable(const char* name);
// Like get_variable, but treats an empty value as unset.
std::optional<std::string> get_nonempty_variable(const char* name);

std::string host_name();
Path executable_path();

}  // namespace warpmeter

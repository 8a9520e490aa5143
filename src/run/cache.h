// Remembers slow findings about this machine, each as one line in the user's cache folder.
#pragma once

#include <optional>
#include <string>

namespace warpmeter::run {

std::optional<std::string> read_cache(std::string_view name);
// Does nothing if there is no cache folder that can be written.
void write_cache(std::string_view name, std::string_view line);

}  // namespace warpmeter::run

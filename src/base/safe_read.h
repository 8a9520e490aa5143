// Reads memory of this process that may not be there. Going through the kernel turns what would be
// the program's crash into a failure.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace warpmeter {

[[nodiscard]] bool safe_read(const void* from, void* to, std::size_t size);
// The text up to its terminator, if all of that can be read.
[[nodiscard]] std::optional<std::string> safe_read_string(const char* from);

}  // namespace warpmeter

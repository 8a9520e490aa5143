// Reads memory of this process that may be unmapped. The read goes through process_vm_readv, so a
// bad address fails the call instead of crashing the program.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace warpmeter {

[[nodiscard]] bool safe_read(const void* from, void* to, std::size_t size);
// Returns the null-terminated string at `from`, or nullopt if any of it is unreadable.
[[nodiscard]] std::optional<std::string> safe_read_string(const char* from);

}  // namespace warpmeter

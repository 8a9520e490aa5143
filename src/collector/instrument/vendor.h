// Recognises the kernels of NVIDIA's closed libraries, whose licence restricts disassembly.
#pragma once

#include <string_view>

namespace warpmeter::instrument {

// Returns whether one of those libraries is on this thread's call stack.
bool called_by_vendor();

// Recognises a kernel by its name, since a statically linked library does not show on the stack.
bool has_vendor_name(std::string_view mangled_name);

}  // namespace warpmeter::instrument

// Recognises the kernels of NVIDIA's closed libraries, whose licence restricts disassembly.
#pragma once

#include <string_view>

namespace warpmeter::instrument {

// Whether one of those libraries is among this thread's callers.
bool called_by_vendor();

// For libraries that are linked statically, and so cannot be seen among the callers.
bool has_vendor_name(std::string_view mangled_name);

}  // namespace warpmeter::instrument

// Demangles kernel names of any length, in the format that GCC's tools (c++filt, gdb) print.
#pragma once

#include <string>

namespace warpmeter {

// Returns `mangled` unchanged if it is not a valid mangled name, or if it exceeds the limits in
// model/llvm_demangler.h.
std::string demangle(const std::string& mangled);

}  // namespace warpmeter

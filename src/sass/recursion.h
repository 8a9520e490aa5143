// Finds recursion in a program's call graph.
#pragma once

#include "sass/program.h"

namespace warpmeter::sass {

// Whether a function can call itself, directly or through others. Calls through pointers are not
// followed.
bool has_recursion(const Cubin& cubin, const Program& program);

}  // namespace warpmeter::sass

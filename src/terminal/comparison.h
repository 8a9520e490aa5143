// What changed between two runs, for a person.
#pragma once

#include "analysis/compare/comparison.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Leaves out what stayed the same, unless `all`, and says how much did.
void write_comparison(const Terminal& out, const std::vector<analysis::Change>& changes, bool all);

// "diffuse<3>: time +12.0%"
std::string describe(const analysis::Change& change);

}  // namespace warpmeter::terminal

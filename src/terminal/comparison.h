// Prints the result of `diff` as text.
#pragma once

#include "analysis/compare/comparison.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Unless `all` is set, unchanged rows are omitted, and each table has at most 20 rows.
void write_comparison(const Terminal& out, const std::vector<analysis::Change>& changes, bool all);

// Returns a line such as "diffuse<3>: time +12.0%".
std::string describe(const analysis::Change& change);

}  // namespace warpmeter::terminal

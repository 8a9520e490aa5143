// Findings, for a person or a program.
#pragma once

#include "analysis/advice/advise.h"
#include "analysis/table.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// "up to 3.10 ms, 12% of the steady state"
std::string worth(const advice::Finding& finding, const advice::Advice& advice);
// A sentence or two on the warm-up and the steady state.
std::string describe_phases(const advice::Advice& advice);

void write_advice(const Terminal& out, const advice::Advice& advice);

// The summary's section: the first three, without their evidence.
void write_top_advice(const Terminal& out, const advice::Advice& advice);

analysis::Table advice_table(const advice::Advice& advice);

}  // namespace warpmeter::terminal

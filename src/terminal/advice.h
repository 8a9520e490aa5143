// Prints the findings of `advise`.
#pragma once

#include "analysis/advice/advise.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

void write_advice(const Terminal& out, const report::Profile& profile,
                  const advice::Advice& advice);

// Prints the summary's section: the first three findings, without their evidence.
void write_top_advice(const Terminal& out, const report::Profile& profile,
                      const advice::Advice& advice);

}  // namespace warpmeter::terminal

// Kernel metrics for a person to read: a heading for each launch, and its figures under it.
#pragma once

#include "analysis/kernel_metrics.h"
#include "view/terminal.h"

namespace warpmeter::view {

// Every launch, with every figure.
void write_metrics(const Terminal& out, const report::Profile& profile,
                   const analysis::Requests& requests);

// The summary's section: the launches that did most, as far as a screen goes.
void write_top_metrics(const Terminal& out, const report::Profile& profile);

}  // namespace warpmeter::view

// Finds the inefficiencies in a kernel's code, and what fixing each would save.
#pragma once

#include "analysis/metrics/verdict.h"

namespace warpmeter::analysis {

// Returns the largest saving first. A fault is left out if its fix would not relieve the limiter.
std::vector<verdict::Fault> find_faults(const report::Profile& profile,
                                        const KernelAnalysis& launch, const Limiter& limiter);

}  // namespace warpmeter::analysis

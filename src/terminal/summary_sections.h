// The tables of the summary. A section with nothing to show has no title.
#pragma once

#include "analysis/attribution/attribution.h"
#include "analysis/failures/failures.h"
#include "analysis/timeline/overview.h"
#include "terminal/section.h"

namespace warpmeter::terminal {

// These two are for a step if there are steps, or else for the whole run.
Section lines_section(const analysis::Attribution& attribution);
Section operators_section(const report::Profile& profile, const analysis::Attribution& attribution);

Section failed_calls_section(const report::Profile& profile, const analysis::CallSites& sites,
                             const analysis::Failures& failures);
Section memory_section(const report::Profile& profile, const std::vector<analysis::MemoryUse>& uses,
                       const analysis::Failures& failures);
Section ranks_section(const analysis::Job& job);
Section kernels_section(const report::Profile& profile, const analysis::Overview& overview,
                        const analysis::Attribution& attribution,
                        const analysis::Failures& failures);
Section variants_section(const report::Profile& profile);
Section transfers_section(const analysis::Overview& overview);
Section calls_section(const analysis::Overview& overview);
Section ranges_section(const analysis::Overview& overview);

}  // namespace warpmeter::terminal

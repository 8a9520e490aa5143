// The sentences that say what limits a launch, or why that cannot be told.
#pragma once

#include "analysis/metrics/verdict.h"

namespace warpmeter::wording {

// Returns printable sentences.
std::string describe_limit(const analysis::verdict::Limit& limit);

}  // namespace warpmeter::wording

// Plans the probes of a basic block's memory accesses.
#pragma once

#include <span>

#include "sass/plan.h"

namespace warpmeter::sass {

// `plans` is parallel to the function's instructions. Counters are allocated from `plan`.
void plan_access_probes(ProbePlan& plan, const Function& function, const BasicBlock& block,
                        std::span<InstructionPlan> plans);

}  // namespace warpmeter::sass

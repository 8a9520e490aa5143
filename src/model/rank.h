// A process's place in a job of many.
#pragma once

#include <cstdint>

#include "base/environment.h"

namespace warpmeter {

// As torchrun, mpirun or srun gave it in these variables. None outside such a job.
std::optional<std::uint32_t> rank_in(const Environment& variables);
// This process's.
std::optional<std::uint32_t> rank_of_this_process();
// Whether its launcher says that there are no others.
bool is_only_rank();

}  // namespace warpmeter

// A process's rank in a distributed job.
#pragma once

#include <cstdint>

#include "base/environment.h"

namespace warpmeter {

// Both return the rank that torchrun, mpirun or srun set, or nullopt outside such a job.
std::optional<std::uint32_t> rank_in(const Environment& variables);
std::optional<std::uint32_t> rank_of_this_process();

// Whether this process's launcher reports a world size of 1.
bool is_only_rank();

}  // namespace warpmeter

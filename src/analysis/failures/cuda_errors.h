// What the result of a CUDA call means.
#pragma once

#include <string>

#include "model/gpu_faults.h"
#include "model/kinds.h"

namespace warpmeter::analysis {

// The runtime and the driver agree on this number.
inline constexpr std::uint32_t out_of_memory_result = 2;

// Returns "cudaErrorIllegalAddress" or "CUDA_ERROR_ILLEGAL_ADDRESS", or the number if the headers
// that warpmeter was built with lack it.
std::string error_name(Api api, std::uint32_t result);

// Whether correct programs get this result from this call as an answer, and not as a failure.
bool is_expected_result(std::string_view call, std::uint32_t result);

}  // namespace warpmeter::analysis

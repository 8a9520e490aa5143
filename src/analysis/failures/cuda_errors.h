// What the result of a CUDA call means.
#pragma once

#include <string>

#include "model/kinds.h"

namespace warpmeter::analysis {

// The runtime and the driver agree on this number, and on those below.
inline constexpr std::uint32_t out_of_memory_result = 2;

// Returns "cudaErrorIllegalAddress" or "CUDA_ERROR_ILLEGAL_ADDRESS", or the number if the headers
// that warpmeter was built with lack it.
std::string error_name(Api api, std::uint32_t result);

// An error of work on the GPU. It ends the context, and every later call returns it.
enum class FaultKind : std::uint16_t {
  uncorrectable_ecc = 214,
  uncorrectable_nvlink = 220,
  contained = 226,
  illegal_address = 700,
  timeout = 702,
  assertion = 710,
  stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failure = 719,
  tensor_memory_leak = 721,
};

bool is_fault(std::uint32_t result);

// Whether correct programs get this result from this call as an answer, and not as a failure.
bool is_expected_result(std::string_view call, std::uint32_t result);

}  // namespace warpmeter::analysis

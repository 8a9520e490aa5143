// The results of CUDA calls that report a fault on the GPU. The runtime and the driver agree on
// them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace warpmeter {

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

inline bool is_gpu_fault(std::uint32_t result) {
  using enum FaultKind;
  constexpr std::array faults{uncorrectable_ecc,
                              uncorrectable_nvlink,
                              contained,
                              illegal_address,
                              timeout,
                              assertion,
                              stack_error,
                              illegal_instruction,
                              misaligned_address,
                              invalid_address_space,
                              invalid_pc,
                              launch_failure,
                              tensor_memory_leak};
  return std::ranges::any_of(
      faults, [&](FaultKind fault) { return static_cast<std::uint32_t>(fault) == result; });
}

}  // namespace warpmeter

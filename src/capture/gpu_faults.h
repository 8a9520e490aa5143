// Tells which results of CUDA calls report a fault on the GPU.
#pragma once

#include <cstdint>

namespace warpmeter {

// These leave the context unusable. The runtime's codes for them are the driver's.
constexpr bool is_gpu_fault(std::uint32_t result) {
  return result == 214 || result == 220 || result == 700 || result == 702 || result == 710 ||
         (result >= 714 && result <= 719) || result == 721;
}

}  // namespace warpmeter

// Numbers that look random and depend only on their seeds, so that a capture has one answer.
#pragma once

#include <cstdint>

namespace warpmeter::simulation {

// Returns a number from 0 up to 1.
inline double scatter(std::uint64_t seed) {
  std::uint64_t bits = (seed + 1) * 0x9E3779B97F4A7C15 ^ 0xC2B2AE3D27D4EB4F;
  bits = (bits ^ bits >> 32U) * 0x9E3779B97F4A7C15;
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

}  // namespace warpmeter::simulation

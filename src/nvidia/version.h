// CUDA's version numbers: 12080 is 12.8.
#pragma once

#include <cstdint>
#include <string>

namespace warpmeter::nvidia {

constexpr int major_of(int version) { return version / 1000; }

std::string version_text(int version);

// The CUDA release of a cuptiGetVersion result. 12.1 cannot be told from 12.0.
int release_of_cupti(std::uint32_t api_version);

}  // namespace warpmeter::nvidia

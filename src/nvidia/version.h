// CUDA version numbers, as cuDriverGetVersion encodes them: 12080 is 12.8.
#pragma once

#include <cstdint>
#include <string>

namespace warpmeter::nvidia {

constexpr int major_of(int version) { return version / 1000; }

// Formats 12080 as "12.8".
std::string version_text(int version);

// Converts a cuptiGetVersion result to a CUDA version. 12.1 is indistinguishable from 12.0.
int release_of_cupti(std::uint32_t api_version);

}  // namespace warpmeter::nvidia

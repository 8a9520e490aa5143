// What no real file exceeds. A file that does is refused as soon as that shows.
// docs/importing.md lists these too.
#pragma once

#include <cstdint>

namespace warpmeter::readers::limits {

inline constexpr std::uint64_t text_bytes = 64'000'000'000;  // of JSON or CSV, unpacked
// Traces pack to between a 10th and a 50th. Small files are let off.
inline constexpr std::uint64_t packing_ratio = 200;
inline constexpr std::uint64_t any_ratio_below = 100'000'000;
inline constexpr std::uint64_t token_bytes = 16'000'000;  // a JSON string, or a CSV row
inline constexpr int nesting = 100;
// What has to stay in memory: distinct names, threads, streams and launch shapes.
inline constexpr std::uint64_t held_bytes = 2'000'000'000;

}  // namespace warpmeter::readers::limits

// Variable-length integers (ULEB128), as in protobuf: seven bits a byte, the lowest first.
#pragma once

#include <cstdint>
#include <string>

namespace warpmeter {

inline constexpr unsigned more_follows = 0x80;

inline void put_varint(std::string& out, std::uint64_t bits) {
  for (; bits >= more_follows; bits >>= 7U) out += static_cast<char>(bits | more_follows);
  out += static_cast<char>(bits);
}

// ZigZag encoding keeps small negative numbers short: 0, -1, 1, -2 become 0, 1, 2, 3.
inline std::uint64_t zigzag(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? ~std::uint64_t{0} : 0);
}

}  // namespace warpmeter

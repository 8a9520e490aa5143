#include "capture/format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace warpmeter::capture {

std::uint64_t checksum(std::span<const std::byte> records, std::int64_t written) {
  return XXH3_64bits_withSeed(records.data(), records.size(), static_cast<std::uint64_t>(written));
}

}  // namespace warpmeter::capture

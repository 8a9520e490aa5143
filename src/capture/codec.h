// Encodes records as the bytes of a capture, and decodes them.
//
// An integer is zigzag LEB128, and a double is stored as the integer with the same bits. A string
// is its length followed by its bytes. An optional field is 0, or 1 followed by the value. Fields
// that are missing from the end of a record keep their defaults, so a newer reader can open an
// older capture.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "capture/format.h"

namespace warpmeter::capture {

void encode(const Record& record, std::string& out);

// Appends the records in `bytes` to `out`, skipping unknown tags. Stops and returns false at the
// first corrupt record.
[[nodiscard]] bool decode(std::span<const std::byte> bytes, std::vector<Record>& out);

}  // namespace warpmeter::capture

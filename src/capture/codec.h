// Records to bytes and back.
//
// A number is zigzag LEB128. Text is its length and its bytes. An optional field is 0, or 1 and the
// value. Fields missing from the end of a record keep their defaults, which is how a newer reader
// opens an older capture.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "capture/format.h"

namespace warpmeter::capture {

void encode(const Record& record, std::string& out);

// Appends the records in `bytes`, skipping unknown tags. False if the rest made no sense.
[[nodiscard]] bool decode(std::span<const std::byte> bytes, std::vector<Record>& out);

}  // namespace warpmeter::capture

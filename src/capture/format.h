// The layout of a capture: the file that one process appends to while it runs.
//
//   capture = FileHeader chunk*
//   chunk   = ChunkHeader record*
//   record  = tag length field*      (variable-length integers; see codec.h)
//
// Each chunk is written with one call and has a checksum. A killed process or a full disk therefore
// loses at most the last chunk, and a reader can resume at the next chunk after a corrupt one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "model/records.h"

namespace warpmeter::capture {

static_assert(std::endian::native == std::endian::little,
              "Headers are stored in native byte order.");

inline constexpr std::string_view extension = ".wmcap";
inline constexpr std::uint32_t format_version = 1;
inline constexpr std::array<char, 8> file_magic{'\x89', 'W', 'M', 'C', 'A', 'P', '\r', '\n'};
inline constexpr std::array<char, 4> chunk_magic{'\xC4', 'W', 'M', 'C'};

// A capture describes one process, which always has this id in it.
inline constexpr ProcessId own_process{1};

// A writer starts a new chunk at `target_chunk_size` and truncates strings to `max_string_size`, so
// its chunks stay far below `max_chunk_size`. A reader treats a larger chunk as corrupt.
inline constexpr std::size_t target_chunk_size = std::size_t{256} << 10U;
inline constexpr std::size_t max_string_size = std::size_t{256} << 10U;
inline constexpr std::size_t max_chunk_size = std::size_t{4} << 20U;

struct FileHeader {
  std::array<char, 8> magic = file_magic;
  std::uint32_t version = format_version;
  // The errno that stopped the writer, or 0. Overwriting it needs no new disk space, so even a full
  // disk can be reported.
  std::int32_t write_error = 0;
};
static_assert(sizeof(FileHeader) == 16);

struct ChunkHeader {
  std::array<char, 4> magic = chunk_magic;
  std::uint32_t size = 0;      // of the records, in bytes
  std::int64_t written = 0;    // nanoseconds into the run; no event in the chunk is later
  std::uint64_t checksum = 0;  // XXH3 of the records, seeded with `written`
};
static_assert(sizeof(ChunkHeader) == 24);

std::uint64_t checksum(std::span<const std::byte> records, std::int64_t written);

using warpmeter::RangeBegin;
using warpmeter::RangeEnd;

// Any record that a capture can hold. model/records.h gives each its tag.
using Record = AllRecords::Captured::Apply<std::variant>;

}  // namespace warpmeter::capture

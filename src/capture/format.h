// The layout of a capture: the file that one process appends to while it runs.
//
//   capture = FileHeader chunk*
//   chunk   = ChunkHeader record*
//   record  = tag length field*      (variable-length numbers; see codec.h)
//
// A chunk is written with one call and carries a checksum, so a kill or a full disk loses at most
// the last one, and a reader can find the next one after damage.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "model/records.h"

namespace warpmeter::capture {

static_assert(std::endian::native == std::endian::little, "headers are stored as they lie");

inline constexpr std::string_view extension = ".wmcap";
inline constexpr std::uint32_t format_version = 1;
inline constexpr std::array<char, 8> file_magic{'\x89', 'W', 'M', 'C', 'A', 'P', '\r', '\n'};
inline constexpr std::array<char, 4> chunk_magic{'\xC4', 'W', 'M', 'C'};

// A capture describes one process, and calls it this.
inline constexpr ProcessId own_process{1};

// Writers start a new chunk at the first size and cut text at the second, so none nears the third.
inline constexpr std::size_t usual_chunk = std::size_t{256} << 10U;
inline constexpr std::size_t longest_text = std::size_t{256} << 10U;
inline constexpr std::size_t largest_chunk = std::size_t{4} << 20U;

struct FileHeader {
  std::array<char, 8> magic = file_magic;
  std::uint32_t version = format_version;
  // The errno that stopped the writer. Overwriting it needs no new space, so a full disk can be
  // told.
  std::int32_t write_error = 0;
};
static_assert(sizeof(FileHeader) == 16);

struct ChunkHeader {
  std::array<char, 4> magic = chunk_magic;
  std::uint32_t size = 0;      // of the records
  std::int64_t written = 0;    // nanoseconds into the run; nothing in the chunk can be later
  std::uint64_t checksum = 0;  // XXH3 of the records, seeded with `written`
};
static_assert(sizeof(ChunkHeader) == 24);

std::uint64_t checksum(std::span<const std::byte> records, std::int64_t written);

// The two ends of an NVTX range are written apart, so that a range left open by a crash is kept.
struct RangeBegin {
  std::uint64_t range = 0;
  NvtxEvent annotation;

  static void fields(auto& self, auto&& visit) {
    visit("range", self.range);
    NvtxEvent::fields(self.annotation, visit);
  }
};

struct RangeEnd {
  std::uint64_t range = 0;
  Instant time{};
  ThreadId thread;

  static void fields(auto& self, auto&& visit) {
    visit("range", self.range);
    visit("time", self.time);
    visit("thread", self.thread);
  }
};

// A record's tag is its place in this list. Add to the end only.
using Record = std::variant<String, Run, RunEnd, EnvironmentVariable, Process, ProcessEnd, CudaUse,
                            Device, Thread, ThreadName, Stream, Shape, Kernel, Copy, Memset,
                            ApiCall, Sync, Allocation, NvtxEvent, WindowEdge, Notice, RangeBegin,
                            RangeEnd, CountedLaunch, OpcodeCount, SourceLocation, SourceLine,
                            AccessCount, Rerun, MeasuredLaunch, Measurement, Series, Sample>;

}  // namespace warpmeter::capture

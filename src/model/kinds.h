// The enumerations used in records. Their values are stored in files, so they must never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpmeter {

// How far the timestamps of a GPU operation can be trusted.
enum class Timing : std::uint8_t {
  exact = 0,
  shifted = 1,     // the GPU's timestamp was impossible, so the start is an estimate
  missing = 2,     // no usable timestamps: the start is the call's, and there is no duration
  unfinished = 3,  // the process exited before CUPTI saw the work finish; stored like `missing`
  probed = 4,      // probes slowed the kernel down, so it has a start but no duration
  unplaced = 5,    // the tool gave only durations, so operations are laid end to end
};

// Numbered as in nsys.
enum class CopyKind : std::uint8_t {
  unknown = 0,
  host_to_device = 1,
  device_to_host = 2,
  host_to_array = 3,
  array_to_host = 4,
  array_to_array = 5,
  array_to_device = 6,
  device_to_array = 7,
  device_to_device = 8,
  host_to_host = 9,
  peer_to_peer = 10,
  unified_host_to_device = 11,
  unified_device_to_host = 12,
  unified_device_to_device = 13,
};

// Numbered as in nsys.
enum class MemoryKind : std::uint8_t {
  pageable = 0,
  pinned = 1,
  device = 2,
  array = 3,
  managed = 4,
  device_static = 5,
  managed_static = 6,
  unknown = 7,
};

enum class MigrationCause : std::uint8_t {
  unknown = 0,
  user_prefetch = 1,
  page_fault = 2,
  speculative_prefetch = 3,
  eviction = 4,
  access_counters = 5,
};

enum class SyncKind : std::uint8_t {
  unknown = 0,
  event = 1,
  stream_wait = 2,
  stream = 3,
  context = 4,
};

enum class Api : std::uint8_t { runtime = 0, driver = 1 };

enum class NvtxStyle : std::uint8_t { mark = 0, push_pop = 1, start_end = 2 };

std::string_view label(Timing timing);
std::string_view label(CopyKind kind);
// Returns nvprof's and PyTorch's abbreviation, such as "HtoD". Migrations use the same ones.
std::string_view abbreviation(CopyKind kind);
std::string_view label(MemoryKind kind);
std::string_view label(NvtxStyle style);

}  // namespace warpmeter

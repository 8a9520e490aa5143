// The binary interface of NVTX's payload extension, which the headers of CUDA 11 and 12 lack. A
// test checks it against nvToolsExtPayload.h where that exists.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpmeter::collector::payload_abi {

inline constexpr std::uint16_t module_id = 2;
// NCCL has the first, from 2.16 to 2.30, and CUDA 13 the second. What is declared here is the same
// in both, but NCCL's early copies have only the first two slots.
inline constexpr std::array<std::uint16_t, 2> compatibility_ids{0x0103, 0x0104};

// With this payloadType, an event's payload points to an array of `reserved0` Data.
inline constexpr auto extended_payload = static_cast<std::int32_t>(0xDFBD0009);

inline constexpr std::uint64_t first_static_id = std::uint64_t{1} << 24U;
inline constexpr std::uint64_t first_dynamic_id = std::uint64_t{1} << 32U;

enum class Slot : std::uint8_t {
  register_schema = 0,
  register_enum = 1,
  mark = 2,
  push = 3,
  pop = 4,
  start = 5,
  end = 6,
  is_domain_enabled = 7,
};

struct Segment {
  std::size_t id;
  std::size_t slot_count;
  std::intptr_t* slots;
};

struct Module {
  std::uint16_t nvtx_version;
  std::uint16_t struct_size;
  std::uint16_t id;
  std::uint16_t compatibility_id;
  std::size_t segment_count;
  Segment* segments;
};

struct Data {
  std::uint64_t type;  // a schema's id, or a predefined type
  std::size_t size;    // SIZE_MAX if the tool is to work it out
  const void* bytes;
};

// The predefined types that are named outside their table.
namespace type {
inline constexpr std::uint64_t int32 = 15;
inline constexpr std::uint64_t uint32 = 16;
inline constexpr std::uint64_t int64 = 17;
inline constexpr std::uint64_t uint64 = 18;
inline constexpr std::uint64_t float32 = 19;
inline constexpr std::uint64_t float64 = 20;
}  // namespace type

namespace entry_flag {
inline constexpr std::uint64_t pointer = 1U << 1U;
inline constexpr std::uint64_t relative_offset = 3U << 2U;
inline constexpr std::uint64_t array_mask = 7U << 4U;
inline constexpr std::uint64_t fixed_array = 1U << 4U;
inline constexpr std::uint64_t zero_terminated_array = 2U << 4U;
inline constexpr std::uint64_t counted_array = 3U << 4U;
inline constexpr std::uint64_t hidden = 1U << 9U;
inline constexpr std::uint64_t message = 1U << 10U;
}  // namespace entry_flag

struct Entry {
  std::uint64_t flags;
  std::uint64_t type;
  const char* name;
  const char* description;
  std::uint64_t detail;  // the length of an array or string, or the index of the entry that has it
  std::uint64_t offset;  // 0 if the entry follows the one before
  const void* semantics;
  const void* reserved;
};

inline constexpr std::uint64_t static_layout = 1;
inline constexpr std::uint64_t dynamic_layout = 2;

struct Schema {
  static constexpr std::uint64_t has_name = 1U << 1U;
  static constexpr std::uint64_t has_layout = 1U << 2U;
  static constexpr std::uint64_t has_entries = 3U << 4U;
  static constexpr std::uint64_t has_size = 1U << 6U;
  static constexpr std::uint64_t has_packing = 1U << 7U;
  static constexpr std::uint64_t has_id = 1U << 8U;

  std::uint64_t mask;
  const char* name;
  std::uint64_t layout;
  std::uint64_t flags;
  const Entry* entries;
  std::size_t entry_count;
  std::size_t size;
  std::size_t packing;
  std::uint64_t id;
};

struct Enumerator {
  const char* name;
  std::uint64_t value;
  std::int8_t is_flag;
};

struct Enum {
  static constexpr std::uint64_t has_entries = 3U << 2U;
  static constexpr std::uint64_t has_size = 1U << 4U;
  static constexpr std::uint64_t has_id = 1U << 5U;

  std::uint64_t mask;
  const char* name;
  const Enumerator* entries;
  std::size_t entry_count;
  std::size_t size;
  std::uint64_t id;
};

}  // namespace warpmeter::collector::payload_abi

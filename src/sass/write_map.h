// The write map, in which probes record the bytes of global memory that a launch writes.
//
// Memory is divided into pages. A tracked page has a bitmap with one bit per byte, which probes
// find through a direct-mapped page table that follows their counters. A write to any other page is
// only counted, as an unmapped write.
#pragma once

#include <cstdint>

namespace warpmeter::sass::write_map {

inline constexpr unsigned page_bits = 21;
inline constexpr std::uint64_t page_bytes = std::uint64_t{1} << page_bits;

// A bitmap word covers 32 aligned bytes. Its most significant bit stands for the first byte.
using Word = std::uint32_t;
inline constexpr unsigned bytes_per_word = 32;
inline constexpr std::uint64_t page_bitmap_bytes = page_bytes / 8;
inline constexpr std::uint64_t bitmap_alignment = std::uint64_t{1} << 16U;

// The bit for `address` within its bitmap word.
constexpr Word bit_of(std::uint64_t address) { return Word{1} << (31 - address % bytes_per_word); }

// An entry of the page table. An entry of all zeros is empty.
struct Entry {
  std::uint32_t page = 0;    // the page's address / page_bytes
  std::uint32_t bitmap = 0;  // the bitmap's address / bitmap_alignment
};

// A page's slot is its number modulo `slots`, so the pages of any 128 GiB range never collide.
inline constexpr std::uint32_t slots = 1U << 16U;
inline constexpr std::size_t table_bytes = slots * sizeof(Entry);

}  // namespace warpmeter::sass::write_map

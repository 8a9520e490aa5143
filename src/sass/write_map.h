// Where probes record the bytes of global memory that a launch writes: one mark, a bit, for each.
//
// Memory is cut into pages, and a table that lies behind the twin's counters gives the marks of
// each page that has any. A write to any other page is only counted, as a stray.
#pragma once

#include <cstdint>

namespace warpmeter::sass::write_map {

inline constexpr unsigned page_bits = 21;
inline constexpr std::uint64_t page_bytes = std::uint64_t{1} << page_bits;

// The marks of 32 aligned bytes make a word, whose highest bit stands for the first.
using Word = std::uint32_t;
inline constexpr unsigned bytes_per_word = 32;
inline constexpr std::uint64_t page_marks_bytes = page_bytes / 8;
inline constexpr std::uint64_t marks_alignment = std::uint64_t{1} << 16U;

constexpr Word mark_of(std::uint64_t address) { return Word{1} << (31 - address % bytes_per_word); }

// All zeros leave the slot empty.
struct Entry {
  std::uint32_t page = 0;   // its address / page_bytes
  std::uint32_t marks = 0;  // their address / marks_alignment
};

// A page's slot is its number modulo this, so that the pages of 128 GiB all have their own.
inline constexpr std::uint32_t slots = 1U << 16U;
inline constexpr std::size_t table_bytes = slots * sizeof(Entry);

}  // namespace warpmeter::sass::write_map

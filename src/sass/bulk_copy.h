// Decodes the instructions with which the TMA copies between global and shared memory.
#pragma once

#include <array>

#include "sass/access.h"

namespace warpmeter::sass {

// All of a bulk copy's operands are in uniform registers, which these fields name.
struct BulkCopy {
  enum class Shape : std::uint8_t {
    linear,     // cp.async.bulk: a range of bytes
    tile,       // a box of a tensor
    im2col,     // the channels of a run of pixels
    four_rows,  // gather4 and scatter4
  };

  Action action = Action::load;  // what it does to global memory
  Shape shape = Shape::linear;
  unsigned address = 0;  // a pair: the global address if it is linear, and else the tensor map's
  unsigned size = 0;     // if it is linear: its low half is the size, in units of 16 bytes
  unsigned first_coordinate = 0;
  unsigned coordinates = 0;  // how many there are
};

// Returns nothing for any other instruction, or for a copy from shared memory to shared memory.
std::optional<BulkCopy> bulk_copy_of(const DecodedInstruction& instruction);

// Where a CUtensorMap keeps what the size of a box depends on. The type is opaque, but these are
// the bytes that PTX's tensormap.replace changes. Each extent is stored less one.
namespace tensor_map {
inline constexpr unsigned base_address = 0;
inline constexpr unsigned format = 8;
inline constexpr Field element_type{7, 4};          // in `format`
inline constexpr unsigned inner_extent = 0x34;      // in the top byte of this word
inline constexpr unsigned outer_extents = 0x38;     // a byte for each further dimension
inline constexpr unsigned pixels_in_column = 0x3c;  // for im2col
// The bytes in an element of each type. Blackwell's packed types count as one byte.
inline constexpr std::array<unsigned, 16> element_bytes{1, 2, 4, 4, 8, 8, 2, 4,
                                                        4, 8, 2, 1, 1, 1, 1, 1};
}  // namespace tensor_map

}  // namespace warpmeter::sass

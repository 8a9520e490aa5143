#include "sass/bulk_copy.h"

#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

constexpr Field target_is_shared{73, 1};
constexpr Field source_is_shared{74, 1};
constexpr Field outer_dimensions{79, 3};
constexpr Field tensor_mode{82, 3};

std::optional<BulkCopy> linear_copy_of(Instruction bits, Action write) {
  const bool loads = bits.get(target_is_shared) == 1;
  if (loads && bits.get(source_is_shared) == 1) return std::nullopt;
  return BulkCopy{.action = loads ? Action::load : write,
                  .address = bits.get(loads ? field::source_a : field::source_b),
                  .size = bits.get(field::source_c)};
}

// The coordinates follow the address in shared memory and, in a load, that of the mbarrier.
BulkCopy tensor_copy_of(Instruction bits, Action action) {
  const bool loads = action == Action::load;
  BulkCopy copy{.action = action,
                .shape = BulkCopy::Shape::tile,
                .address = bits.get(field::source_a),
                .first_coordinate = bits.get(field::source_b) + (loads ? 2 : 1),
                .coordinates = bits.get(outer_dimensions) + 1};
  const unsigned gather_or_scatter = loads ? 4 : 2;
  if (bits.get(tensor_mode) == gather_or_scatter) {
    copy.shape = BulkCopy::Shape::four_rows;
    copy.coordinates = 5;  // a column, and then the rows
  } else if (bits.get(tensor_mode) != 0) {
    copy.shape = BulkCopy::Shape::im2col;
  }
  return copy;
}

}  // namespace

std::optional<BulkCopy> bulk_copy_of(const DecodedInstruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  if (opcode == "UBLKCP") return linear_copy_of(instruction.bits, Action::store);
  if (opcode == "UBLKRED") return linear_copy_of(instruction.bits, Action::reduction);
  if (opcode == "UTMALDG") return tensor_copy_of(instruction.bits, Action::load);
  if (opcode == "UTMASTG") return tensor_copy_of(instruction.bits, Action::store);
  if (opcode == "UTMAREDG") return tensor_copy_of(instruction.bits, Action::reduction);
  return std::nullopt;
}

}  // namespace warpmeter::sass

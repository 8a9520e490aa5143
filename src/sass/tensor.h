// Decodes the shape of tensor-core (MMA) instructions, to count their arithmetic.
#pragma once

#include <optional>

#include "sass/opcodes.h"

namespace warpmeter::sass {

struct TensorWork {
  std::string_view input;  // "fp16", "bf16", "tf32", "fp64", "fp8", "fp4", "int8", "int4", "int1"
  // Operations per warp, with a multiply-add counted as two. A sparse MMA counts as the equivalent
  // dense one.
  std::uint64_t operations = 0;
};

// Returns nothing for other instructions, and for Blackwell's UTC*MMA, whose shape is known only at
// run time.
std::optional<TensorWork> tensor_work(const Instruction& instruction, const Opcode& opcode);

// How many registers, starting at its destination, an asynchronous instruction may use.
unsigned async_register_count(const Instruction& instruction, const Opcode& opcode);

}  // namespace warpmeter::sass

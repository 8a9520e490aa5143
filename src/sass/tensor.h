// How much arithmetic a tensor-core instruction does.
#pragma once

#include <optional>

#include "sass/opcodes.h"

namespace warpmeter::sass {

struct TensorWork {
  std::string_view input;  // "fp16", "bf16", "tf32", "fp64", "fp8", "fp4", "int8", "int4", "int1"
  // For one warp, a multiply-add being two. A sparse product counts as the dense one it stands for.
  std::uint64_t operations = 0;
};

// None for other instructions, and for Blackwell's UTC*MMA, whose shape is known only as it runs.
std::optional<TensorWork> tensor_work(const Instruction& instruction, const Opcode& opcode);

// How many registers, from its destination on, an instruction that works in the background may use.
unsigned background_registers(const Instruction& instruction, const Opcode& opcode);

}  // namespace warpmeter::sass

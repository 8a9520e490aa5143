#include "sass/tensor.h"

#include <array>

#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

constexpr unsigned warps_per_warpgroup = 4;
constexpr Field gmma_shape{53, 6};

TensorWork mma_work(std::string_view input, std::uint64_t m, std::uint64_t n, std::uint64_t k) {
  return {input, 2 * m * n * k};
}

unsigned bit(const Instruction& instruction, unsigned position) {
  return instruction.get({position, 1});
}

std::string_view float_input(unsigned code) {
  constexpr std::array<std::string_view, 4> inputs{"fp16", "bf16", "tf32", "fp16"};
  return inputs.at(code);
}

TensorWork hmma(const Instruction& instruction) {
  constexpr unsigned volta_style = 0x036;
  if (instruction.get(field::operation) == volta_style) {
    // Four 8x8x4 MMAs, issued as two instructions with FP16 accumulators or four with FP32.
    return mma_work("fp16", 8, 8, bit(instruction, 76) == 1 ? 4 : 8);
  }
  constexpr std::array k_sizes{8, 16, 4, 32};
  return mma_work(float_input(instruction.get({82, 2})), 16, 8,
                  k_sizes.at(bit(instruction, 75) + 2 * bit(instruction, 78)));
}

TensorWork imma(const Instruction& instruction) {
  const unsigned doublings =
      bit(instruction, 75) + bit(instruction, 85) * (1 + bit(instruction, 86));
  return mma_work(bit(instruction, 83) == 1 ? "int4" : "int8", 8U << bit(instruction, 86), 8,
                  16U << doublings);
}

// The N dimension of a warpgroup MMA. The integer opcodes support fewer values of N.
unsigned gmma_columns(const Instruction& instruction, const Opcode& opcode) {
  const unsigned code = instruction.get(gmma_shape);
  if (opcode == "HGMMA" || opcode == "QGMMA") return 8 * (code % 32 + 1);
  const unsigned index = opcode == "IGMMA" ? code / 3 : code;
  return index < 4 ? 8 * (index + 1) : 16 * (index - 1);
}

TensorWork gmma(const Instruction& instruction, const Opcode& opcode) {
  const unsigned rows = 64 / warps_per_warpgroup;
  const unsigned columns = gmma_columns(instruction, opcode);
  const unsigned sparse = bit(instruction, 73);
  if (opcode == "BGMMA") return mma_work("int1", rows, columns, 256);
  if (opcode != "HGMMA")
    return mma_work(opcode == "IGMMA" ? "int8" : "fp8", rows, columns, 32U << sparse);
  constexpr std::array k_sizes{16, 8, 32, 32};
  return mma_work(float_input(instruction.get({76, 2})), rows, columns,
                  k_sizes.at(instruction.get({58, 2})));
}

}  // namespace

std::optional<TensorWork> tensor_work(const Instruction& instruction, const Opcode& opcode) {
  const std::string_view name = opcode.name;
  if (!name.ends_with("MMA")) return std::nullopt;
  if (name.ends_with("GMMA")) return gmma(instruction, opcode);
  if (opcode == "HMMA") return hmma(instruction);
  if (opcode == "IMMA") return imma(instruction);
  if (opcode == "QMMA") return mma_work("fp8", 16, 8, 16U << instruction.get({75, 2}));
  if (opcode == "OMMA") return mma_work("fp4", 16, 8, 64U << bit(instruction, 80));
  if (opcode == "DMMA") return mma_work("fp64", 8, 8, 4U << instruction.get({76, 2}));
  if (opcode == "BMMA") return mma_work("int1", 8, 8, 128U << instruction.get({75, 2}));
  return std::nullopt;
}

unsigned async_register_count(const Instruction& instruction, const Opcode& opcode) {
  constexpr unsigned max_async_registers = 128;
  return opcode.name.ends_with("GMMA") ? gmma_columns(instruction, opcode) / 2
                                       : max_async_registers;
}

}  // namespace warpmeter::sass

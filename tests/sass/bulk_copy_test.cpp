// Runs the probes of the TMA's copies on a simulated warp.

#include <gmock/gmock.h>

#include "sass/toy.h"

namespace warpmeter::test {
namespace {

using namespace sass;

constexpr unsigned address_register = 6;  // uniform registers
constexpr unsigned operands = 8;
constexpr std::uint64_t map_address = 0x7f11'0000'0000;

Instruction bulk_instruction(unsigned code) {
  return assemble::nop()
      .set(field::operation_and_form, code)
      .set(field::source_a, address_register)
      .set(field::source_b, operands)
      .stall(ToyWarp::skip_stall);
}

Instruction tensor_load(unsigned dimensions) {
  return bulk_instruction(0x5b4).set({79, 3}, dimensions - 1);
}

struct Copied {
  std::uint64_t bytes = 0;
  std::vector<address_trace::Record> trace;
};

// The first 64 bytes of a tensor map that an H100's driver encoded, for a box of 32 by 9 by 3.
using MapWords = std::array<std::uint32_t, 16>;
constexpr MapWords bf16_map{0x27e00000, 0x7fbd, 0x520, 0x100, 0x12c00, 0,          0,    0,
                            0x1ff,      0x12b,  6,     0,     0,       0x1f000000, 0x208};

Copied copy(Instruction instruction, MapWords map, std::uint32_t row = 0,
            std::uint32_t traced_before = 0) {
  const auto prepare = [&](ToyWarp& warp) {
    warp.uniforms[address_register + 1] = map_address >> 32U;
    warp.uniforms[operands + 3] = row;
    warp.uniforms[4] = 0xF0040;
    for (std::uint64_t at = map_address; const std::uint32_t word : map)
      warp.other_memory[std::exchange(at, at + 4)] = word;
  };
  const std::vector code{assemble::mov(stack_pointer, 0x1000), instruction, exit_now()};
  const ToyRun run{.lanes = 0b1100,
                   .borrows = row % 2 == 1,
                   .options = {.accesses = true, .trace = true},
                   .prepare = prepare,
                   .traced_before = traced_before};
  const InstructionCounts counts = count_on_toy(90, code, run);
  const BulkTraffic traffic = counts.instructions.at(1).bulk_traffic.value_or(BulkTraffic{});
  EXPECT_LE(traffic.copies, 1U);
  return {traffic.bytes, records_after(counts.trace, traced_before)};
}

TEST(BulkCopyProbes, FindTheSizeOfABox) {
  EXPECT_EQ(copy(tensor_load(3), bf16_map).bytes, 2U * 32 * 9 * 3);
  EXPECT_EQ(copy(tensor_load(1), bf16_map).bytes, 2U * 32);
  for (const auto& [format, size] :
       {std::pair{0x20U, 1U}, {0x103a0U, 4U}, {0x420U, 4U}, {0x4a0U, 8U}}) {  // u8, tf32, ftz, f64
    MapWords map = bf16_map;
    map[2] = format;
    EXPECT_EQ(copy(tensor_load(2), map).bytes, size * 32 * 9);
  }
  MapWords im2col = bf16_map;
  im2col[15] = 699;
  EXPECT_EQ(copy(tensor_load(3).set({82, 3}, 1), im2col).bytes, 2U * 32 * 700);
}

TEST(BulkCopyProbes, CountOnlyCopiesOfGlobalMemory) {
  const Instruction load = bulk_instruction(0x3ba).set(field::source_c, 4).set({73, 1}, 1);
  EXPECT_EQ(copy(load, {}).bytes, 1024U);
  EXPECT_EQ(copy(Instruction(load).set({74, 1}, 1), {}).bytes, 0U);
  EXPECT_EQ(copy(Instruction(load).only_if(Predicate{3}), {}).bytes, 0U);
}

TEST(BulkCopyProbes, TellBoxesApartByTensorAndCoordinates) {
  MapWords other = bf16_map;
  other[0] += 1U << 20U;
  const auto key = [](const MapWords& map, std::uint32_t row) {
    return copy(tensor_load(2), map, row).trace.at(0).line;
  };
  EXPECT_EQ(key(bf16_map, 9), key(bf16_map, 9));
  EXPECT_NE(key(bf16_map, 9), key(bf16_map, 18));
  EXPECT_NE(key(bf16_map, 9), key(other, 9));
}

TEST(BulkCopyProbes, ThinTheBoxesAsTheTraceFills) {
  constexpr std::uint32_t position = 3200;
  ASSERT_EQ(address_trace::period_bits_at(position) - address_trace::box_density_bits, 2U);
  for (std::uint32_t row = 0; row < 16; ++row) {
    const std::uint32_t key = copy(tensor_load(2), bf16_map, row).trace.at(0).line;
    EXPECT_EQ(copy(tensor_load(2), bf16_map, row, position).trace.size(),
              address_trace::is_sampled(key, 2) ? 1U : 0U);
  }
}

}  // namespace
}  // namespace warpmeter::test

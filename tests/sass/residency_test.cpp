// Runs the residency probes on simulated warps, and adds up tables whose answers are known.

#include <gmock/gmock.h>

#include "base/error.h"
#include "sass/rewriter.h"
#include "sass/toy.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace assemble;
using residency::Slot;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ResidencyProbes : public testing::Test {
 protected:
  static constexpr std::uint64_t address = 0x7f00'ffff'ff00;

  // Lanes 0 to 3 exit early. The others go on to use a register that the exit probe overwrites.
  ResidencyProbes() {
    const std::vector code{mov(stack_pointer, 0x1000),
                           s2r(0, SpecialRegister::lanemask_lt),
                           mov(8, 21),
                           isetp(Predicate{0}, 0, Compare::less, 0xF),
                           exit_now().only_if(Predicate{0}),
                           imad(2, 8, 2),
                           exit_now()};
    const Bytes image = toy_cubin(90, code);
    const Cubin cubin(image);
    const ProbePlan plan = plan_residency_probes(read_program(cubin, toy_name, {}));
    const Bytes instrumented = instrument_module(cubin, {}, plan, dead_scratch(plan), address);
    probed = toy_code(Cubin(instrumented));
  }

  ToyWarp run_warp(std::uint32_t sm, std::uint32_t slot, std::uint64_t start) {
    ToyWarp warp(90, probed, memory, address);
    warp.sm = sm;
    warp.warp_id = slot;
    warp.clock = start;
    warp.run(~0U);
    return warp;
  }

  Residency summary(std::uint64_t warps) {
    return residency::summarize(items_in<Slot>(bytes_of(memory)), warps);
  }

  std::vector<Instruction> probed;
  std::vector<std::uint64_t> memory = std::vector<std::uint64_t>(residency::table_bytes / 8);
};

TEST_F(ResidencyProbes, LeaveTheThreadsThatGoOnAlone) {
  EXPECT_EQ(run_warp(0, 0, 0).threads[4].registers[2], 42);
}

TEST_F(ResidencyProbes, AddUpTheLifetimesInEachSlot) {
  // The clock's low half wraps during the first warp.
  constexpr std::uint64_t start = 0x1'FFFF'FFE0;
  run_warp(3, 9, start);
  const std::uint64_t lifetime = summary(1).warp_cycles;
  EXPECT_GT(lifetime, 7);

  run_warp(3, 9, start + 1000);
  run_warp(3, 9, start + 5000);
  run_warp(3, 10, start);
  run_warp(131, 63, 77);
  const Residency sum = summary(5);
  EXPECT_EQ(sum.active_sms, 2);
  EXPECT_EQ(sum.slots, 3);
  EXPECT_EQ(sum.warp_cycles, 5 * lifetime);
  EXPECT_EQ(sum.longest_cycles, 5000 + lifetime);
  EXPECT_EQ(sum.active_cycles, 5000 + 2 * lifetime);
  EXPECT_EQ(sum.active_time.count(), sum.active_cycles);
  EXPECT_EQ(sum.slot_cycles, 5000 + 3 * lifetime);
}

TEST_F(ResidencyProbes, StayInsideTheTableWhateverTheIds) {
  run_warp(0xFFF, 0x7F, 1);
  EXPECT_EQ(summary(1).slots, 1);
}

TEST_F(ResidencyProbes, ATableThatLacksAWarpOrAnExitIsRefused) {
  run_warp(0, 0, 100);
  EXPECT_THAT([&] { summary(2); }, ThrowsMessage<Error>(HasSubstr("1 of its 2 warps")));
  memory[offsetof(Slot, exit) / 8] = 0;
  EXPECT_THAT([&] { summary(1); }, ThrowsMessage<Error>(HasSubstr("moved")));
}

}  // namespace
}  // namespace warpmeter::test

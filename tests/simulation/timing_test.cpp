// Simulates small kernels in which it is clear where the time must go.

#include <gmock/gmock.h>

#include "base/error.h"
#include "simulation/launches.h"
#include "simulation/warp_paths.h"

namespace warpmeter::test {
namespace {

class Timing : public testing::Test, public MadeUpLaunch {
 protected:
  // The share of all time that the instruction on this line spent in this wait, for that line.
  double share(std::uint32_t line, Wait wait, std::uint32_t awaited) {
    double part = 0;
    double total = 0;
    for (const LineTime& time : simulate(traced).times) {
      total += static_cast<double>(time.cycles);
      if (time.place.value == line && time.wait == wait && time.awaited.value == awaited)
        part += static_cast<double>(time.cycles);
    }
    return part / total;
  }

  // Makes the latest instruction stream through global memory.
  void stream(bool copies_to_shared = false) {
    const std::uint32_t site = add_site(sass::Action::load);
    traced.sites[site].instruction = traced.instructions.size() - 1;
    traced.sites[site].copies_to_shared = copies_to_shared;
    for (std::uint32_t line = 0; line < traced.instructions.back().warps; ++line)
      access(site, line % 132, line);
  }
};

TEST_F(Timing, TheWaitForALoadBelongsToTheInstructionThatNeedsIt) {
  add("IADD3");
  add("LDG", 8).write_scoreboard = 2;
  stream();
  add("IMAD", 8);
  add("FADD", 8).wait_mask = 1U << 2U;
  add("BRA", 8).loop_start = 1;
  add("EXIT");
  EXPECT_GT(share(4, Wait::global_memory, 2), 0.9);
}

TEST_F(Timing, ASlowPipeTakesTheTimeThoughOtherInstructionsAreMore) {
  add("IADD3");
  add("MUFU", 100);
  for (int count = 0; count < 3; ++count) add("FFMA", 100);
  add("BRA", 100).loop_start = 1;
  add("EXIT");
  EXPECT_GT(share(2, Wait::arithmetic, 2), 0.7);
}

TEST_F(Timing, WarpsWaitAtABarrierForTheOneThatHasMoreToDo) {
  add("IADD3");
  TracedInstruction& slow = add("MEMBAR");
  slow.warps = warps() / 4;
  slow.write_scoreboard = 0;
  add("BAR").wait_mask = 1;
  add("FADD");
  add("EXIT");
  EXPECT_GT(share(4, Wait::barrier, 3), 0.6);
}

TEST_F(Timing, TensorWorkCountsByItsOperations) {
  add("IADD3");
  for (int count = 0; count < 20; ++count) add("IADD3", 50);
  TracedInstruction& product = add("HGMMA", 50);
  product.input = "fp16";
  product.tensor_operations = product.warps * 2 * 16 * 256 * 16;
  product.ends_group = true;
  add("WARPGROUP", 50).pending_groups = 0;
  add("BRA", 50).loop_start = 1;
  add("EXIT");
  EXPECT_GT(share(22, Wait::arithmetic, 22) + share(24, Wait::arithmetic, 24), 0.9);
}

TEST_F(Timing, AWaitForCopiesIsAWaitForGlobalMemory) {
  add("IADD3");
  add("LDGSTS", 8);
  stream(true);
  add("LDGDEPBAR", 8).ends_group = true;
  add("DEPBAR", 8).pending_groups = 0;
  add("BRA", 8).loop_start = 1;
  add("EXIT");
  EXPECT_GT(share(5, Wait::global_memory, 2), 0.9);
}

TEST_F(Timing, PathsFollowTheCountsAndLongLoopsAreCutShort) {
  add("IADD3");
  add("FADD", 3);
  add("FMUL", 3).warps = 3 * warps() / 2;
  add("FFMA", 3000);
  add("BRA", 3000).loop_start = 3;
  add("BRA", 3).loop_start = 1;
  add("EXIT");
  const simulation::WarpPaths paths(traced.instructions, 200);
  std::map<std::uint32_t, double> runs;
  for (std::uint32_t warp = 0; warp < 100; ++warp) {
    const std::vector<std::uint32_t> path = paths.path(0, warp);
    EXPECT_THAT(path.size(), testing::AllOf(testing::Gt(100), testing::Le(201)));
    for (const std::uint32_t instruction : path) runs[instruction] += 0.01;
  }
  EXPECT_NEAR(runs[1], 3, 1e-9);
  EXPECT_NEAR(runs[2], 1.5, 0.15);
  EXPECT_NEAR(runs[6], 1, 1e-9);
}

TEST_F(Timing, ALaunchThatNoGpuCouldRunIsRefused) {
  add("EXIT");
  traced.launch.blocks_per_sm = 1'000'000;
  EXPECT_THROW(simulate(traced), Error);
}

}  // namespace
}  // namespace warpmeter::test

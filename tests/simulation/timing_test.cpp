// Simulates small kernels in which it is clear where the time must go.

#include <gmock/gmock.h>

#include "base/error.h"
#include "simulation/instruction_costs.h"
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

  // Gives the latest instruction this many requests, each for a line that nothing else uses.
  std::uint32_t access_own_lines(sass::Action action, std::uint64_t lines) {
    const std::uint32_t site = add_site(action);
    traced.sites[site].instruction = traced.instructions.size() - 1;
    for (std::uint32_t line = 0; line < lines; ++line) access(site, line % 132, site << 24U | line);
    return site;
  }

  // Appends a copy by the TMA that one warp of each block makes `times` times, to new boxes.
  void add_copy(sass::Action action, std::uint64_t times, std::uint64_t bytes) {
    TracedInstruction& instruction = add(action == sass::Action::load ? "UTMALDG" : "UTMASTG");
    instruction.warps = times * traced.launch.blocks;
    const std::uint32_t site = add_bulk_site(action);
    traced.sites[site].instruction = traced.instructions.size() - 1;
    for (std::uint32_t box = 0; box < instruction.warps; ++box)
      copy(site, box % 132, site << 24U | box, bytes);
  }

  // Appends an attempt to wait at an mbarrier, and returns its branch.
  TracedInstruction& add_mbarrier_wait(std::uint64_t times) {
    add("SYNCS", times).write_scoreboard = 1;
    TracedInstruction& branch = add("BRA", times);
    branch.wait_mask = 1U << 1U;
    return branch;
  }
};

TEST_F(Timing, TheWaitForALoadBelongsToTheInstructionThatNeedsIt) {
  add("IADD3");
  add("LDG", 8).write_scoreboard = 2;
  stream();
  add("IMAD", 8);
  add("FADD", 8).wait_mask = 1U << 2U;
  add("BRA", 8).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(4, Wait::global_memory, 2), 0.9);
}

// The second load hits in L1, and nothing needs the first one's result.
TEST_F(Timing, AHitReturnsOnlyAfterTheWarpsEarlierMiss) {
  add("LDG");
  stream();
  add("LDG").write_scoreboard = 2;
  const std::uint32_t site = add_site(sass::Action::load);
  traced.sites[site].instruction = 1;
  for (std::uint32_t warp = 0; warp < warps(); ++warp) access(site, warp % 132, ~0U);
  add("FADD").wait_mask = 1U << 2U;
  add("EXIT");
  EXPECT_GT(share(3, Wait::global_memory, 2), 0.9);
}

// ncu put 28% of such a kernel's samples on its first instruction, and 21% on the use of the LDC.
TEST_F(Timing, AnLdcThatMissesHoldsUpTheUseOfItsResult) {
  traced.launch.blocks = 128;
  add("MOV");
  TracedInstruction& load = add("LDC");
  load.write_scoreboard = 0;
  load.reads_new_constants = true;
  add("IMAD").wait_mask = 1;
  add("EXIT");
  EXPECT_LT(share(2, Wait::other, 2), 0.05);
  EXPECT_GT(share(3, Wait::other, 3), 0.2);
}

// ncu put 83% of such a kernel's samples on its first instruction for the busy pipe.
TEST_F(Timing, AYoungBlockWaitsForABusyPipeUntilOlderOnesAreDone) {
  add("LOP3").stall = 4;
  for (int count = 0; count < 200; ++count) add("LOP3").stall = 2;
  add("EXIT");
  EXPECT_GT(share(1, Wait::arithmetic, 1) + share(2, Wait::arithmetic, 2), 0.6);
}

// In a long loop of MUFUs, ncu put 15% to 17% of the samples on each of the third to fifth.
TEST_F(Timing, AStarvedWarpMovesOnByOneInstructionAtATime) {
  traced.launch.blocks = 132 * 16UL;
  add("IADD3");
  for (int count = 0; count < 16; ++count) add("MUFU", 128).yields = true;
  add("BRA", 128).branch_target = 1;
  add("EXIT");
  for (const std::uint32_t line : {4, 5, 6})
    EXPECT_NEAR(share(line, Wait::arithmetic, line), 0.16, 0.08) << line;
}

// ncu put 0.2% of such a kernel's samples on its read of threadIdx, and 69% on its stores' queue.
TEST_F(Timing, AFullQueueOfStoresDoesNotKeepOtherInstructionsFromIssuing) {
  add("S2R");
  for (std::uint32_t store = 0; store < 8; ++store) {
    add("STG");
    access_own_lines(sass::Action::store, 4 * warps());
  }
  add("EXIT");
  EXPECT_LT(share(1, Wait::other, 1), 0.05);
  double in_queue = 0;
  for (std::uint32_t line = 2; line < 10; ++line)
    in_queue += share(line, Wait::global_memory, line);
  EXPECT_NEAR(in_queue, 0.69, 0.15);
}

// ncu put 88% of such a kernel's samples on its EXIT.
TEST_F(Timing, AWarpCannotExitUntilItsAtomicHasReturnedThoughTheResultIsUnused) {
  add("IADD3");
  add("ATOMG");
  const std::uint32_t site = add_site(sass::Action::atomic, true);
  traced.sites[site].instruction = 1;
  for (std::uint32_t warp = 0; warp < warps(); ++warp) access(site, warp % 132, warp % 64);
  add("EXIT");
  EXPECT_GT(share(3, Wait::global_memory, 2), 0.8);
}

// ncu put 16% of the samples on EXIT where a warp loads 64 sectors at once, and 1% where it
// loads 16.
TEST_F(Timing, StoresWaitInTheSmOnlyBehindManyLoadsInFlight) {
  const auto share_at_exit = [&](std::uint32_t loads) {
    traced = MadeUpLaunch().traced;
    for (std::uint32_t load = 0; load < loads; ++load) {
      add("LDG").write_scoreboard = 0;
      access_own_lines(sass::Action::load, warps());
    }
    add("STG").wait_mask = 1;
    access_own_lines(sass::Action::store, warps());
    traced.launch.l2_was_flushed = true;
    add("EXIT");
    return share(loads + 2, Wait::global_memory, loads + 1);
  };
  EXPECT_GT(share_at_exit(16), 0.1);
  EXPECT_LT(share_at_exit(4), 0.05);
}

// As in an N-body kernel. Seven in eight requests hit in L1, yet ncu put 57% of its samples on
// them.
TEST_F(Timing, WarpsThatReadOneAddressAllWaitForTheFirstOnesMiss) {
  constexpr std::uint32_t trips = 256;
  traced.launch.blocks = 1;
  add("IADD3");
  add("LDG", trips).write_scoreboard = 2;
  const std::uint32_t site = add_site(sass::Action::load);
  traced.sites[site].instruction = 1;
  for (std::uint32_t request = 0; request < trips * warps(); ++request)
    access(site, 0, request / traced.launch.warps_per_block, 0b0001, 4);
  add("FADD", trips).wait_mask = 1U << 2U;
  for (int count = 0; count < 50; ++count) add("FFMA", trips).stall = 4;
  add("BRA", trips).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(3, Wait::global_memory, 2), 0.45);
}

// ncu put 56% of such a kernel's samples on its EXIT, and 32% on the use of threadIdx.
TEST_F(Timing, AWarpCannotExitUntilItsStoresHaveLeftTheSm) {
  add("S2R").write_scoreboard = 0;
  add("IMAD").wait_mask = 1;
  add("STG");
  const std::uint32_t site = access_own_lines(sass::Action::store, 4 * warps());
  traced.sites[site].count.requests = warps();
  add("EXIT");
  EXPECT_NEAR(share(4, Wait::global_memory, 3), 0.56, 0.15);
  EXPECT_NEAR(share(2, Wait::other, 2), 0.32, 0.15);
}

// The one warp's 1,200 cycles are a tenth of the warps' lifetimes, but far more of the SM's time.
TEST_F(Timing, ATailInOneWarpGetsItsShareOfTheDuration) {
  traced.launch.blocks = traced.launch.blocks_per_sm = 1;
  traced.launch.warps_per_block = 32;
  add("IADD3");
  add("MOV").warps = 1;
  TracedInstruction& body = add("FADD");
  body.warps = 100;
  body.stall = 12;
  TracedInstruction& branch = add("BRA");
  branch.warps = 100;
  branch.branch_target = 2;
  add("EXIT");
  EXPECT_GT(share(4, Wait::arithmetic, 4), 0.35);
}

TEST_F(Timing, ALoadDoesNotQueueBehindAFewContendedAtomics) {
  traced.launch.blocks = 132 * 16UL;
  add("LDG").write_scoreboard = 2;
  stream();
  add("FADD").wait_mask = 1U << 2U;
  add("REDG").warps /= 8;
  const std::uint32_t site = add_site(sass::Action::reduction, true);
  traced.sites[site].instruction = 2;
  add("EXIT");
  const auto waiting_cycles = [&] {
    const auto times = simulate(traced).times;
    return static_cast<double>(std::ranges::max(times, {}, [](const LineTime& time) {
                                 return time.awaited.value == 1 && time.wait == Wait::global_memory
                                            ? time.cycles
                                            : 0;
                               }).cycles);
  };
  const double alone = waiting_cycles();
  for (std::uint32_t block = 0; block < traced.launch.blocks; ++block)
    access(site, block % 132, 1, 1, 4);
  EXPECT_LT(waiting_cycles(), 1.5 * alone);
}

// As in `if (threadIdx.x == 0) for (...) ...; __syncthreads();`
TEST_F(Timing, WarpsWaitAtABarrierForTheOneThatRunsALoop) {
  add("IADD3");
  add("MOV").warps /= 8;
  TracedInstruction& body = add("FADD", 8);
  body.stall = 12;
  add("BRA", 8).branch_target = 2;
  add("BAR");
  add("EXIT");
  EXPECT_GT(share(6, Wait::barrier, 5), 0.5);
}

TEST_F(Timing, NoUnitIsBusyForLongerThanTheLaunchTook) {
  add("LDG", 8).write_scoreboard = 2;
  stream();
  add("FADD", 8).wait_mask = 1U << 2U;
  constexpr std::uint64_t active_cycles = 132 * 10'000UL;
  traced.residency = {.active_cycles = active_cycles, .longest_cycles = 10'000};
  const auto costs = instruction_costs(traced, simulate_caches(traced));
  EXPECT_NEAR(costs[0].dram_cycles * 8 * static_cast<double>(warps()) / active_cycles, 1, 1e-6);
}

TEST_F(Timing, ASlowPipeTakesTheTimeThoughOtherInstructionsAreMore) {
  add("IADD3");
  add("MUFU", 100);
  for (int count = 0; count < 3; ++count) add("FFMA", 100);
  add("BRA", 100).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(2, Wait::arithmetic, 2), 0.7);
}

// The barrier blocks a warp only once it has done the arithmetic that follows.
TEST_F(Timing, WarpsWaitAtABarrierForTheOneThatHasMoreToDo) {
  add("IADD3");
  TracedInstruction& slow = add("MEMBAR");
  slow.warps = warps() / 4;
  slow.write_scoreboard = 0;
  add("BAR").wait_mask = 1;
  add("FADD");
  add("LDS");
  add("EXIT");
  EXPECT_GT(share(5, Wait::barrier, 3), 0.6);
}

TEST_F(Timing, TensorWorkCountsByItsOperations) {
  add("IADD3");
  for (int count = 0; count < 20; ++count) add("IADD3", 50);
  TracedInstruction& product = add("HGMMA", 50);
  product.input = "fp16";
  product.tensor_operations = product.warps * 2 * 16 * 256 * 16;
  product.ends_group = true;
  add("WARPGROUP", 50).pending_groups = 0;
  add("BRA", 50).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(22, Wait::arithmetic, 22) + share(23, Wait::arithmetic, 23), 0.9);
}

TEST_F(Timing, AWaitForCopiesIsAWaitForGlobalMemory) {
  add("IADD3");
  add("LDGSTS", 8);
  stream(true);
  add("LDGDEPBAR", 8).ends_group = true;
  add("DEPBAR", 8).pending_groups = 0;
  add("BRA", 8).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(5, Wait::global_memory, 2), 0.9);
}

TEST_F(Timing, AllOfABlockWaitsAtAnMbarrierForTheCopyOfOneWarp) {
  add("IADD3");
  add_copy(sass::Action::load, 8, 16384);
  add_mbarrier_wait(8);
  add("FADD", 8);
  add("BRA", 8).branch_target = 1;
  add("EXIT");
  EXPECT_GT(share(4, Wait::global_memory, 2), 0.9);
}

TEST_F(Timing, AWaitForTheTmaIsSpentInItsLoopOfRetries) {
  add("IADD3");
  add_copy(sass::Action::load, 1, 16384);
  add_mbarrier_wait(1);
  add("EXIT");
  add_mbarrier_wait(3).branch_target = 5;
  add("BRA").branch_target = 4;
  EXPECT_GT(share(7, Wait::global_memory, 2), 0.8);
}

TEST_F(Timing, AStageThatIsLoadedAheadHidesTheWaitForTheTma) {
  const auto waiting_share = [&](bool loads_ahead) {
    traced = MadeUpLaunch().traced;
    traced.launch.blocks = 132;
    traced.launch.warps_per_block = traced.launch.blocks_per_sm = 1;
    add("IADD3");
    loads_ahead ? add_copy(sass::Action::load, 1, 2048) : void(add("NOP"));
    add_copy(sass::Action::load, 100, 2048);
    add_mbarrier_wait(100);
    for (int count = 0; count < 80; ++count) add("FFMA", 100).stall = 12;
    add("BRA", 100).branch_target = 2;
    add("EXIT");
    return share(5, Wait::global_memory, 3);
  };
  EXPECT_GT(waiting_share(false), 0.25);
  EXPECT_LT(waiting_share(true), 0.05);
}

TEST_F(Timing, AWarpWaitsForItsGroupOfStoresByTheTma) {
  traced.launch.warps_per_block = 1;
  add("IADD3");
  add_copy(sass::Action::store, 1, 16384);
  add("UTMACMDFLUSH");
  add("DEPBAR").pending_groups = 0;
  add("EXIT");
  EXPECT_GT(share(5, Wait::global_memory, 2), 0.9);
}

// All warps run the inner loop, although half of them skip the instruction before it.
TEST_F(Timing, PathsFollowTheCountsAndLongLoopsAreCutShort) {
  add("IADD3");
  add("BRA", 3).branch_target = 3;
  add("FMUL", 3).warps = 3 * warps() / 2;
  add("FFMA", 3000);
  add("BRA", 3000).branch_target = 3;
  add("BRA", 3).branch_target = 1;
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

// Tests the facts in a kernel's verdict, and their text, on launches with made-up counts.

#include "wording/verdict.h"

#include <gmock/gmock.h>

#include "sass/variants.h"
#include "support/recording.h"

namespace warpmeter::test {
namespace {

using sass::Action;
using sass::Space;
using testing::ElementsAre;

class VerdictText : public testing::Test {
 protected:
  static constexpr Id<SourceLocation> line{1};
  static constexpr Id<SourceLocation> inlined_line{2};
  static constexpr Id<SourceLocation> offset{3};

  static report::Profile profile_with_locations() {
    Recording recording;
    report::Writer& writer = recording.writer;
    writer.add(SourceLocation{line, writer.string("/src/main.cu"), 18});
    writer.add(SourceLocation{inlined_line, writer.string("/src/tile.cuh"), 7, line});
    writer.add(SourceLocation{.id = offset, .offset = 0x1a0});
    return recording.profile();
  }

  // Adds 100 requests of `units` sectors or wavefronts each.
  void add_access(Id<SourceLocation> location, Space space, Action action, std::uint64_t units,
                  std::uint64_t fewest, bool spill = false) {
    const AccessCount count{.place = location,
                            .spill = spill,
                            .requests = 100,
                            .bytes = 3200 * fewest,
                            .units = 100 * units,
                            .fewest = 100 * fewest};
    launch.accesses.push_back({count, {space, action}});
    launch.access_rows = static_cast<std::uint32_t>(launch.accesses.size());
  }

  [[nodiscard]] std::vector<std::string> describe(const analysis::Verdict& verdict) const {
    std::vector<std::string> lines;
    for (const auto& [topic, text, saving, is_fault, location] :
         wording::describe_verdict(profile, verdict))
      lines.push_back(std::string(topic) + ": " + text);
    return lines;
  }

  // Leaves out the limiter, which is unknown unless the test times the launch.
  [[nodiscard]] std::vector<std::string> describe_launch() const {
    analysis::Verdict verdict = analysis::verdict_on(profile, launch);
    verdict.limit.reset();
    return describe(verdict);
  }

  // The GPU has one SM at 1 GHz, so that the duration is in cycles.
  std::string limit_if_it_takes(double cycles, std::uint32_t major = 9) {
    launch.device = {.compute_major = major,
                     .sm_count = 1,
                     .clock_hz = 1'000'000'000,
                     .bytes_per_second = 1'000'000'000'000};
    launch.kernel.grid = {100, 1, 1};
    launch.duration = cycles;
    launch.access_rows = static_cast<std::uint32_t>(launch.accesses.size());
    return describe(analysis::verdict_on(profile, launch)).at(0);
  }

  const report::Profile profile = profile_with_locations();
  analysis::KernelAnalysis launch{};
};

TEST_F(VerdictText, FaultsNameTheirLinesAndClaimNoSavingWithoutALimiter) {
  add_access(inlined_line, Space::shared, Action::load, 32, 1);
  add_access(line, Space::global, Action::store, 32, 4);
  add_access(inlined_line, Space::global, Action::store, 8, 8);
  EXPECT_THAT(
      describe_launch(),
      ElementsAre("uncoalesced-access: main.cu:18 writes 32 sectors per request where 4 would be "
                  "enough. That "
                  "is 80% of the kernel's global store traffic. That may or may not cost time.",
                  "bank-conflicts: tile.cuh:7 reads shared memory in 32 wavefronts per request "
                  "where 1 would be enough. That is 100% of the kernel's shared load traffic. That "
                  "may or may not cost time."));
}

TEST_F(VerdictText, AFaultAtAnOffsetSuggestsLineInfo) {
  for (const Space space : {Space::global, Space::shared, Space::local}) {
    launch.accesses.clear();
    add_access(offset, space, Action::load, 32, 4);
    EXPECT_THAT(describe_launch(), ElementsAre(testing::HasSubstr(": The instruction at 0x1a0 "),
                                               testing::StartsWith("no-lines: ")))
        << name_of(space);
  }
}

TEST_F(VerdictText, AnOffsetThatNoFaultNamesDoesNotSuggestLineInfo) {
  launch.kernel.registers = 32;
  add_access(offset, Space::global, Action::load, 4, 4);
  add_access(offset, Space::local, Action::store, 4, 4, true);
  EXPECT_THAT(
      describe_launch(),
      ElementsAre(
          "local-memory: The kernel has 32 registers per thread and spills. Spills "
          "are 50% of its global and local memory traffic. That may or may not cost time."));
}

TEST_F(VerdictText, AtomicsAndReductionsAreOneKindOfTraffic) {
  add_access(line, Space::global, Action::reduction, 30, 1);
  add_access(inlined_line, Space::global, Action::atomic, 10, 10);
  EXPECT_THAT(describe_launch(),
              ElementsAre(testing::HasSubstr("75% of the kernel's global atomic traffic.")));
}

TEST_F(VerdictText, OneOfSeveralAccessesOnALineIsCalledSo) {
  add_access(line, Space::global, Action::load, 32, 4);
  add_access(line, Space::global, Action::load, 4, 4);
  EXPECT_THAT(
      describe_launch(),
      ElementsAre(testing::HasSubstr("main.cu:18, in 50% of its global loads, reads 32 sectors")));
}

TEST_F(VerdictText, TheLimiterFollowsFromTheBusiestUnitAndTheDuration) {
  launch.opcodes.push_back({{.warps = 45'000, .threads = 32 * 45'000UL}, "MUFU"});
  EXPECT_EQ(limit_if_it_takes(100'000),
            "limiter: Limited by compute, in the MUFU pipe for special functions and conversions: "
            "89% of its peak (modelled). L1 is at 0%, L2 at 0% and DRAM at 0%.");
  EXPECT_THAT(limit_if_it_takes(100'000, 8),
              testing::HasSubstr("(modelled, and not calibrated for sm_80)"));
  EXPECT_THAT(limit_if_it_takes(1'000'000), testing::HasSubstr("Limited by latency"));
  EXPECT_THAT(limit_if_it_takes(50'000), testing::HasSubstr("the model puts a unit far above"));
  launch.timed_by = analysis::TimedBy::other_launches;
  EXPECT_THAT(
      limit_if_it_takes(50'000),
      testing::HasSubstr("Cannot tell what limits it, because the counted launch did more work"));
  EXPECT_THAT(limit_if_it_takes(100'000, 6), testing::HasSubstr("this GPU is not modelled"));
  launch.is_duration_doubtful = true;
  EXPECT_THAT(limit_if_it_takes(100'000), testing::HasSubstr("its other launches differ too much"));
}

TEST_F(VerdictText, ALaunchWithAnImpossibleLoadGetsNoRates) {
  add_access(line, Space::global, Action::load, 4, 4);
  launch.opcodes.push_back({{.warps = 45'000, .threads = 32 * 45'000UL}, "MUFU"});
  limit_if_it_takes(100'000);
  EXPECT_TRUE(analysis::verdict_on(profile, launch).throughput);
  limit_if_it_takes(50'000);
  EXPECT_FALSE(analysis::verdict_on(profile, launch).throughput);
}

TEST_F(VerdictText, AKernelWhoseTmaWasNotTracedIsNotCalledLimitedByLatency) {
  launch.opcodes.push_back({{.warps = 100, .threads = 3200, .enabled_threads = 100}, "UTMALDG"});
  EXPECT_THAT(limit_if_it_takes(100'000),
              testing::HasSubstr("probes cannot see its accesses through TMA"));
  EXPECT_THAT(limit_if_it_takes(2000), testing::HasSubstr("too short to fill the GPU"));
  EXPECT_THAT(launch.uncounted_accesses(), testing::ElementsAre("TMA"));
  launch.traffic.push_back({{.bulk_bytes = 4096}, {Space::global, Action::load}});
  EXPECT_THAT(launch.uncounted_accesses(), testing::IsEmpty());
}

// ncu put 86% of such a kernel's samples on the queue for constants, which is not simulated.
TEST_F(VerdictText, NoLineIsBlamedWhereIndexedConstantsMayBeTheLimit) {
  launch.line_times.push_back({.place = line, .wait = Wait::global_memory, .cycles = 1000});
  launch.opcodes.push_back({{.warps = 10'000, .enabled_threads = 320'000}, "LDC"});
  launch.access_rows = 0;
  limit_if_it_takes(100'000);
  EXPECT_TRUE(analysis::verdict_on(profile, launch).hottest_line);
  launch.opcodes.front() = {
      {.warps = 10'000, .enabled_threads = 320'000}, "LDC", "", sass::variant::indexed};
  EXPECT_FALSE(analysis::verdict_on(profile, launch).hottest_line);
}

// L1 is 100% busy, and the fix leaves the MUFU pipe, at 40%, as the busiest unit.
TEST_F(VerdictText, ASavingEndsWhereAnotherUnitTakesOver) {
  add_access(line, Space::shared, Action::load, 100, 1);
  launch.opcodes.push_back({{.warps = 2000, .threads = 64'000}, "MUFU"});
  limit_if_it_takes(10'000);
  EXPECT_NEAR(analysis::verdict_on(profile, launch).faults.at(0).saving, 0.6, 1e-9);

  launch.accesses.front().units = 5000;
  launch.opcodes.front() = {{.warps = 4500, .threads = 144'000}, "MUFU"};
  EXPECT_THAT(analysis::verdict_on(profile, launch).faults, testing::IsEmpty());
}

}  // namespace
}  // namespace warpmeter::test

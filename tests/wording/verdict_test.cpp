// Tests the facts in a kernel's verdict, and their text, on launches with made-up counts.

#include "wording/verdict.h"

#include <gmock/gmock.h>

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
                            .units = 100 * units,
                            .fewest = 100 * fewest};
    launch.accesses.push_back({count, {space, action}});
    launch.access_rows = static_cast<std::uint32_t>(launch.accesses.size());
  }

  [[nodiscard]] std::vector<std::string> describe(const analysis::Verdict& verdict) const {
    std::vector<std::string> lines;
    for (const auto& [topic, text, saving] : wording::describe_verdict(profile, verdict))
      lines.push_back(std::string(topic) + ": " + text);
    return lines;
  }

  [[nodiscard]] std::vector<std::string> describe_launch() const {
    return describe(analysis::verdict_on(profile, launch));
  }

  const report::Profile profile = profile_with_locations();
  analysis::KernelAnalysis launch{};
};

TEST_F(VerdictText, FaultsNameTheirLinesAndTheLargestSavingComesFirst) {
  add_access(inlined_line, Space::shared, Action::load, 32, 1);
  add_access(line, Space::global, Action::store, 32, 4);
  add_access(inlined_line, Space::global, Action::store, 8, 8);
  const analysis::Verdict verdict = analysis::verdict_on(profile, launch);
  ASSERT_EQ(verdict.faults.size(), 2U);
  EXPECT_GT(verdict.faults[0].saving, verdict.faults[1].saving);
  EXPECT_THAT(
      describe(verdict),
      testing::UnorderedElementsAre(
          "uncoalesced-access: Line 18 writes 32 sectors per request where 4 would be enough. That "
          "is 80% of the kernel's global store traffic.",
          "bank-conflicts: Line 7 of tile.cuh reads shared memory in 32 wavefronts per request "
          "where 1 would be enough. That is 100% of the kernel's shared load traffic."));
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
  EXPECT_THAT(describe_launch(),
              ElementsAre("local-memory: The kernel has 32 registers per thread and spills. Spills "
                          "are 50% of its global and local memory traffic."));
}

TEST_F(VerdictText, AtomicsAndReductionsAreOneKindOfTraffic) {
  add_access(line, Space::global, Action::reduction, 30, 1);
  add_access(inlined_line, Space::global, Action::atomic, 10, 10);
  EXPECT_THAT(describe_launch(),
              ElementsAre(testing::EndsWith("75% of the kernel's global atomic traffic.")));
}

TEST_F(VerdictText, TheLimitComesFirstAndUnknownValuesAreOmitted) {
  using Throughput = analysis::verdict::Throughput;
  Throughput throughput{.duration = 1e6, .roofline = {.bytes = 9e8, .seconds = 1e-3}};
  EXPECT_THAT(describe({throughput}),
              ElementsAre("roofline: The kernel takes 1.00 ms. It requests 900 GB/s from L1."));
  throughput.roofline.at_dram = true;
  throughput.roofline.peak_byte_rate = 1e12;
  throughput.limit = Throughput::Limit::memory_bandwidth;
  EXPECT_THAT(
      describe({throughput}),
      ElementsAre("roofline: The kernel takes 1.00 ms. It "
                  "moves 900 GB/s in DRAM (90% of peak). It is limited by memory bandwidth."));
}

}  // namespace
}  // namespace warpmeter::test

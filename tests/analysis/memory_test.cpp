// Who holds memory, in recordings whose answers are known.

#include <gmock/gmock.h>

#include "analysis/memory/memory_tracks.h"
#include "analysis/memory/memory_use.h"
#include "base/format.h"
#include "base/text.h"
#include "support/memory_recording.h"
#include "wording/memory.h"

namespace warpmeter::test {
namespace {

using analysis::MemoryUse;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr std::uint64_t mebibyte = 1U << 20U;

std::vector<MemoryUse> memory_in(const report::Profile& profile) {
  return memory_use(profile, analysis::Attribution(profile), {});
}

// Returns "KIND LINE AT_PEAK AT_END" for each line.
Words holders_of(const MemoryUse& use) {
  Words rows;
  for (const analysis::MemoryLine& line : use.lines) {
    rows.push_back(sformat("{} {} {} {}", label(line.kind), line.line.line.value_or(0),
                           line.at_peak, line.at_end));
  }
  return rows;
}

TEST(Memory, TheEndComesBeforeTheTeardownWhateverTheOrderOfRows) {
  MemoryRecording out;
  out.writer.add(WindowEdge{instant_at(5), process, true});
  out.release(90, 0x1000);
  out.at_line(3).allocate(40, 0x3000, 50);
  out.at_line(1).allocate(10, 0x1000, 100);
  out.release(35, 0x2000);
  out.at_line(2).allocate(20, 0x2000, 300);
  out.release(45, 0x3000);
  out.release(46, 0x9000);
  out.launch(50, 95, 1);
  const report::Profile profile = out.profile();
  const MemoryUse use = memory_in(profile).at(0);
  EXPECT_THAT(holders_of(use), ElementsAre("device 2 300 0", "device 1 100 100", "device 3 0 0"));
  EXPECT_EQ(use.peak_time, instant_at(20));
  EXPECT_FALSE(use.lacks_earlier);
}

TEST(Memory, AnAllocationAtALiveAddressReplacesIt) {
  MemoryRecording out;
  out.at_line(1).allocate(10, 0x1000, 100);
  out.at_line(2).allocate(20, 0x1000, 70);
  const report::Profile profile = out.profile();
  EXPECT_THAT(holders_of(memory_in(profile).at(0)), ElementsAre("device 1 100 0", "device 2 0 70"));
}

TEST(Memory, AnOlderReportHasTheLineOfTheCall) {
  MemoryRecording out;
  out.at_line(7).call("cudaMalloc_v3020", 5, 10);
  out.writer.add(Allocation{instant_at(10), process, 1, false, MemoryKind::device, 0, 0x1000, 64});
  const report::Profile profile = out.profile();
  EXPECT_THAT(holders_of(memory_in(profile).at(0)), ElementsAre("device 7 64 64"));
}

TEST(Memory, PoolsAndGraphsCountOnceAndHostMemoryApart) {
  MemoryRecording out;
  out.writer.add(PoolSize{instant_at(1), process, 0, 7, 1000});
  out.at_line(1).allocate(2, 0x1000, 400, AllocationSource::pool);
  for (const int time : {3, 4, 5})
    out.at_line(2).allocate(time, 0, 100, AllocationSource::graph_reserve);
  out.at_line(3).allocate(6, 0x2000, 120, AllocationSource::graph);
  out.at_line(4).allocate(7, 0x3000, 10, AllocationSource::virtual_memory);
  out.writer.add(Allocation{instant_at(8), process, 0, true, MemoryKind::device, 0, 0, 100,
                            AllocationSource::graph_reserve});
  out.writer.add(PoolSize{instant_at(9), process, 0, 7, 500});
  out.allocate(10, 0x4000, 9000, {}, MemoryKind::pinned);
  out.allocate(11, 0x8000, 8000, {}, MemoryKind::managed);
  const report::Profile profile = out.profile();
  const auto uses = memory_in(profile);
  ASSERT_EQ(uses.size(), 3U);
  EXPECT_THAT(holders_of(uses[0]), ElementsAre("pool 1 400 400", "graph reserve 2 180 80",
                                               "graph 3 120 120", "virtual 4 10 10"));
  EXPECT_EQ(uses[0].at_peak.used, 710U);
  EXPECT_EQ(uses[0].at_peak.reserved, 1310U);
  EXPECT_EQ(uses[0].at_end.reserved, 710U);
  EXPECT_THAT(holders_of(uses[1]), ElementsAre("managed 4 8000 8000"));
  EXPECT_THAT(holders_of(uses[2]), ElementsAre("pinned 4 9000 9000"));
}

TEST(Memory, PyTorchsSegmentsAreReservedAndItsTensorsUsed) {
  MemoryRecording out;
  // Another library had this address before PyTorch did.
  out.at_line(1).allocate(1, 0x1000, 30);
  out.release(2, 0x1000);
  out.allocate(3, 0x9000, 5);
  out.at_line(2).allocate(10, 0x1000, 1000);
  out.tensor(11, 0x1100, 200, 200, 1000);
  // An expandable segment, whose second part CUPTI timed after the tensor.
  out.at_line(3).allocate(20, 0x4000, 256, AllocationSource::virtual_memory);
  out.tensor(21, 0x4000, 400, 600, 1512);
  out.allocate(22, 0x4100, 256, AllocationSource::virtual_memory);
  out.writer.add(MemoryReading{instant_at(23), process, 0, 2017, 80'000});
  out.free_tensor(30, 0x1100, 200, 400, 1512);
  out.release(31, 0x1000);
  out.launch(40, 40, 1);
  const report::Profile profile = out.profile();
  const MemoryUse use = memory_in(profile).at(0);
  EXPECT_THAT(holders_of(use), ElementsAre("tensor 3 400 400", "tensor 2 200 0", "device 1 5 5"));
  EXPECT_EQ(use.highest.tensors, 600U);
  EXPECT_EQ(use.at_peak.reserved, 1517U);
  EXPECT_EQ(use.at_end.reserved, 517U);
  EXPECT_EQ(wording::describe_fill(use),
            "The driver and other processes hold another 500 B of the GPU's 80.0 kB.");
}

TEST(Memory, ACaptureWithNothingFromBeforeKeepsPyTorchsTotal) {
  MemoryRecording out;
  out.window(100, 200);
  out.free_tensor(110, 0x7000, 500, 4500, 8000);
  out.at_line(1).tensor(120, 0x1000, 100, 4600, 8000);
  const report::Profile profile = out.profile();
  const auto uses = memory_in(profile);
  EXPECT_THAT(holders_of(uses.at(0)), ElementsAre("earlier tensors 0 5000 4500", "tensor 1 0 100"));
  EXPECT_THAT(wording::describe_memory(profile, uses, {})->notes,
              HasSubstr("before the recording are not counted, apart from PyTorch's"));
}

TEST(Memory, AWindowHasWhatWasHeldAndNoPeakFromOutside) {
  MemoryRecording out;
  out.window(100, 200);
  out.at_line(1).allocate(1, 16 * mebibyte, 2 * mebibyte);
  out.tensor(2, 16 * mebibyte, 300, 999'999, 999'999);
  out.allocate(3, 32 * mebibyte, 20 * mebibyte);  // a cached segment that stays empty
  out.at_line(2).allocate(4, 64 * mebibyte, 4 * mebibyte);
  out.at_line(3).tensor(150, 17 * mebibyte, 100, 400, 22 * mebibyte);
  out.at_line(4).allocate(250, 128 * mebibyte, 64 * mebibyte);
  const report::Profile profile = out.profile();
  const MemoryUse use = memory_in(profile).at(0);
  EXPECT_THAT(holders_of(use),
              ElementsAre("device 2 4194304 4194304", "tensor 1 300 300", "tensor 3 100 100"));
  EXPECT_EQ(use.highest.reserved, 26 * mebibyte);
  EXPECT_FALSE(use.lacks_earlier);
}

TEST(Memory, ATimeFilterKeepsWhatWasAllocatedBeforeIt) {
  MemoryRecording out;
  out.at_line(1).tensor(10, 0x1000, 100, 100, 4000);
  out.at_line(2).tensor(20, 0x2000, 900, 1000, 4000);
  out.free_tensor(30, 0x2000, 900, 100, 4000);
  out.at_line(3).tensor(60, 0x2000, 50, 150, 4000);
  out.at_line(4).tensor(90, 0x3000, 700, 850, 4000);
  report::Profile profile = out.profile();
  profile.limit(0, {instant_at(50), instant_at(70)});
  EXPECT_THAT(holders_of(memory_in(profile).at(0)),
              ElementsAre("tensor 1 100 100", "tensor 3 50 50"));
  profile.limit(0, {instant_at(40), instant_at(45)});
  EXPECT_THAT(holders_of(memory_in(profile).at(0)), ElementsAre("tensor 1 100 100"));
}

TEST(Memory, OnlySteadyGrowthIsGivenThoughTheHostRunsAhead) {
  for (const int steps : {24, 200}) {
    MemoryRecording out;
    out.use("step");
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t now = 100 * step;
      out.at_line(1).allocate(now, 0x10000 + step, 64);
      if (step == steps / 2) out.at_line(2).allocate(now + 1, 0x1000, 5000);
      out.at_line(3).allocate(now + 2, 0x2000 + step % 10, 8);
      for (int kept = 0; kept < 10 && step % 10 == 9; ++kept) out.release(now + 3, 0x2000 + kept);
      out.at_line(4).launch(now + 10, 100'000 * (step + 1), 90'000);
    }
    const report::Profile profile = out.profile();
    std::map<std::uint32_t, double> growth;
    const MemoryUse use = memory_in(profile).at(0);
    for (const analysis::MemoryLine& line : use.lines) {
      if (line.growth) growth[*line.line.line] = *line.growth;
    }
    EXPECT_THAT(growth, ElementsAre(Pair(1, 64))) << steps;
  }
}

TEST(Memory, ATrackIsCutToTheTimelineAndKeepsItsPeakWhenThinned) {
  MemoryRecording out;
  out.allocate(1, 0x1000, 10);
  out.allocate(110, 0x2000, 5);
  out.allocate(111, 0x3000, 500);
  out.release(112, 0x3000);
  out.release(113, 0x2000);
  out.allocate(900, 0x4000, 7000);
  const auto tracks =
      analysis::memory_tracks(out.profile(), {instant_at(100), instant_at(200)}, Duration{8});
  ASSERT_EQ(tracks.size(), 1U);
  EXPECT_EQ(tracks[0].name, "GPU 0 memory used");
  EXPECT_THAT(tracks[0].samples, ElementsAre(Pair(instant_at(100), 10), Pair(instant_at(111), 515),
                                             Pair(instant_at(113), 10), Pair(instant_at(200), 10)));
}

}  // namespace
}  // namespace warpmeter::test

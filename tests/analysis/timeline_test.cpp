// Statistics, GPU utilisation, NVTX projections, occupancy and the layout of a timeline.

#include <bitset>

#include "analysis/metrics/occupancy.h"
#include "analysis/timeline/overview.h"
#include "analysis/timeline/tracks.h"
#include "support/property.h"
#include "support/recording.h"
#include "tables/gpu_trace.h"

namespace warpmeter::test {
namespace {

using namespace std::chrono_literals;
using analysis::Profile;

TEST(Statistics, UseTheSampleDeviationAndExcludeUnmeasuredEvents) {
  analysis::Samples samples;
  for (const int value : {9, 1, 4, 2}) samples.add(value);
  samples.add(std::nullopt);
  const auto result = std::move(samples).summarize();
  EXPECT_EQ(std::tuple(result.count, result.measured, result.total, result.min, result.max),
            std::tuple(5, 4, 16, 1, 9));
  EXPECT_EQ(result.mean, 4);
  EXPECT_EQ(result.median, 3);
  EXPECT_NEAR(result.deviation, 3.559, 0.001);
}

TEST(GpuUtilization, AgreesWithCountingEachNanosecond) {
  expect_always([] {
    Recording recording;
    std::bitset<128> busy;
    int first = 128;
    int last = 0;
    for (int remaining = any_in(1, 8); remaining > 0; --remaining) {
      const int start = any_in(0, 100);
      const int duration = any_in(1, 20);
      recording.launch(0, start, duration);
      for (int time = start; time < start + duration; ++time) busy.set(time);
      first = std::min(first, start);
      last = std::max(last, start + duration);
    }
    const int closed = any_in(0, 100);
    const int reopened = any_in(closed, 101);
    recording.writer.add(WindowEdge{Instant{}, process, true});
    recording.writer.add(WindowEdge{instant_at(closed), process, false});
    recording.writer.add(WindowEdge{instant_at(reopened), process, true});
    Duration idle{};
    for (int time = first; time < last; ++time) {
      if (!busy[time] && (time < closed || time >= reopened)) ++idle;
    }
    const auto utilization = analysis::gpu_utilization(recording.profile()).at(0);
    RC_ASSERT(utilization.busy.count() == static_cast<std::int64_t>(busy.count()));
    RC_ASSERT(utilization.idle.count() == idle.count());
  });
}

TEST(Projection, OfOverlappingRangesAgreesWithCheckingEachLaunch) {
  expect_always([] {
    Recording recording;
    std::vector<std::array<int, 3>> launches(any_in(0, 15));
    for (auto& [called, start, duration] : launches) {
      recording.launch(called = any_in(0, 100), start = any_in(0, 1000), duration = any_in(0, 100));
      recording.launch(called, 5000, 1, helper);
    }
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> expected;
    for (int number = any_in(0, 8); number > 0; --number) {
      const int opened = any_in(0, 100);
      const int closed = any_in(opened, 101);
      recording.range(std::to_string(number), opened, closed);
      std::multiset<int> times;
      for (const auto& [called, start, duration] : launches) {
        if (called >= opened && called < closed) times.insert({start, start + duration});
      }
      if (!times.empty())
        expected[":" + std::to_string(number)] = {*times.rbegin() - *times.begin(),
                                                  times.size() / 2};
    }
    const Profile profile = recording.profile();
    decltype(expected) found;
    for (const auto& group : analysis::overview_of(profile).projections) {
      found[group.name] = {group.time.total, group.launches};
    }
    RC_ASSERT(found == expected);
  });
}

TEST(Projection, CountsDepthAndOnlyChildrenWithGpuWork) {
  Recording recording;
  recording.range("outer", 0, 100);
  recording.range("inner", 10, 20);
  recording.range("inner", 30, 40);
  recording.range("idle", 50, 60);
  recording.launch(11, 200, 5);
  recording.launch(31, 300, 5);
  const auto groups = analysis::overview_of(recording.profile()).projections;
  ASSERT_EQ(groups.size(), 2);
  const auto values = [](const analysis::Projection& group) {
    return std::tuple(group.name, group.time.total, group.host_time, group.levels, group.children);
  };
  EXPECT_EQ(values(groups[0]), std::tuple(":outer", 105, 100, 0, 2));
  EXPECT_EQ(values(groups[1]), std::tuple(":inner", 10, 20, 2, 0));
}

TEST(Projection, FollowsAutogradOnlyWhenAsked) {
  Recording recording;
  recording.writer.add(ThreadName{helper, recording.writer.string("pt_autograd_0")});
  recording.range("backward", 0, 100);
  recording.launch(10, 200, 5, helper);
  const Profile profile = recording.profile();
  EXPECT_TRUE(analysis::Ranges(profile).project(analysis::read_launches(profile)).empty());
  EXPECT_EQ(analysis::overview_of(profile).projections.at(0).launches, 1);
}

TEST(Projection, AutogradWorkBelongsToRangesOnBothThreads) {
  Recording recording;
  recording.range("backward", 0, 100);
  recording.range("autograd::engine::evaluate_function: Mm", 5, 15, helper);
  recording.launch(10, 200, 5, helper);
  recording.launch(20, 300, 7, helper);
  const Profile profile = recording.profile();
  const auto ranges = analysis::overview_of(profile).projections;
  ASSERT_EQ(ranges.size(), 2U);
  EXPECT_EQ(std::tuple(ranges[0].name, ranges[0].work.total, ranges[0].time.total),
            std::tuple(":backward", 12, 107));
  EXPECT_EQ(ranges[1].work.total, 5);
  const auto trace = tables::gpu_work_trace(profile);
  EXPECT_EQ(std::get<std::string>(trace.row(0).at(8)), ranges[1].name);
  EXPECT_EQ(std::get<std::string>(trace.row(1).at(8)), ":backward");
}

// The expected values are what ncu reports for kernels of these shapes.
TEST(Occupancy, IsLimitedByTheScarcestResource) {
  const auto occupancy_on = [](std::uint32_t major, std::uint32_t minor, std::uint32_t threads,
                               std::uint32_t registers, std::uint32_t shared) {
    return analysis::occupancy_of(
        {.grid = {288, 1, 1},
         .block = {threads, 1, 1},
         .registers = registers,
         .dynamic_shared = shared},
        {.compute_major = major, .compute_minor = minor, .sm_count = 152});
  };
  const auto gemm = occupancy_on(10, 0, 384, 168, 205'696).value();
  EXPECT_EQ(std::pair(gemm.percent, label(gemm.limited_by)),
            std::pair(18.75, std::string("registers and shared memory")));
  EXPECT_NEAR(gemm.waves.value(), 1.89, 0.005);
  EXPECT_EQ(occupancy_on(9, 0, 64, 30, 4096).value().percent, 100);
  EXPECT_EQ(occupancy_on(7, 5, 256, 32, 0).value().percent, 100);
  EXPECT_FALSE(occupancy_on(99, 0, 256, 32, 0));
}

TEST(Timeline, SlicesInALaneNestOnAThreadAndAreDisjointOnAStream) {
  expect_always([] {
    Recording recording;
    const int count = any_in(1, 12);
    for (int remaining = count; remaining > 0; --remaining) {
      const int start = any_in(0, 50);
      recording.range("r", start, start + any_in(1, 30));
      recording.launch(0, start, any_in(1, 30));
    }
    const Profile profile = recording.profile();
    const analysis::Timeline timeline(profile);
    RC_ASSERT(std::ssize(timeline.tracks.at(1).slices) == count);
    for (const analysis::Track& track : timeline.tracks) {
      for (auto slice = track.slices.begin(); slice != track.slices.end(); ++slice) {
        int enclosing = 0;
        for (auto earlier = track.slices.begin(); earlier != slice; ++earlier) {
          if (earlier->lane != slice->lane || earlier->end <= slice->start) continue;
          RC_ASSERT(track.thread && earlier->end >= slice->end);
          ++enclosing;
        }
        RC_ASSERT(slice->depth == enclosing);
      }
    }
  });
}

}  // namespace
}  // namespace warpmeter::test

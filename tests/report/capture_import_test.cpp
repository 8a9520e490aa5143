// What import makes of the records that only a hang, a crash or a long job writes.

#include <gmock/gmock.h>

#include "capture/segments.h"
#include "report/profile.h"
#include "report/run_import.h"
#include "support/scratch.h"

namespace warpmeter::test {
namespace {

using testing::ElementsAre;

class CaptureImport : public InScratch {
 protected:
  CaptureImport() {
    capture.add(Process{.id = own});
    capture.add(Thread{ThreadId{1}, own});
    capture.add(Stream{StreamId{1}, own});
    capture.add(String{StringId{1}, "cudaDeviceSynchronize"});
  }

  report::Profile import() {
    capture.flush();
    report::RunImport run(at("."), report::Database::temporary("test"));
    return report::Profile(report::ReportSource{run.finish()});
  }

  static UnfinishedCall blocked(std::uint32_t correlation, std::int64_t duration,
                                std::optional<std::uint32_t> result = {}) {
    return {Instant{}, Duration{duration}, ThreadId{1}, correlation, StringId{1}, {}, result};
  }

  static constexpr ProcessId own = capture::own_process;
  const MonotonicTime origin = monotonic_now();
  capture::Writer capture{at("."), "1", origin};
};

TEST_F(CaptureImport, AGraphsUnfinishedNodesKeepTheirOrder) {
  for (const std::uint64_t node : {7, 3, 5})
    capture.add(Kernel{{{}, {}, Timing::unfinished, StreamId{1}, 9, node}});
  std::vector<std::optional<std::uint64_t>> nodes;
  import().each<Kernel>([&](const Kernel& kernel) { nodes.push_back(kernel.graph_node); });
  EXPECT_THAT(nodes, ElementsAre(7, 3, 5));
}

TEST_F(CaptureImport, OnlyACallThatNeverReturnedIsUnfinished) {
  for (const std::uint32_t correlation : {1, 2, 3}) capture.add(blocked(correlation, 10));
  capture.add(blocked(1, 20));
  capture.add(ApiCall{Instant{}, Duration{30}, ThreadId{1}, 2, StringId{1}});
  capture.add(blocked(2, 30, 0));
  capture.add(blocked(3, 40, 700));
  const report::Profile profile = import();
  EXPECT_THAT(profile.all<UnfinishedCall>(),
              ElementsAre(testing::Field(&UnfinishedCall::duration, Duration{20})));
  EXPECT_THAT(profile.all<ApiCall>(), ElementsAre(testing::Field(&ApiCall::result, 0),
                                                  testing::Field(&ApiCall::result, 700)));
}

TEST_F(CaptureImport, RepeatedRecordsCountOnlyInTheFirstSegment) {
  capture::SegmentWriter segments(capture, at("."), origin);
  for (const std::uint64_t bytes : {10, 20}) {
    segments.add(Repeats{1});
    segments.add(Allocation{.process = own, .bytes = 1});
    segments.add(Allocation{.process = own, .bytes = bytes});
    segments.close();
  }
  std::vector<std::uint64_t> sizes;
  import().each<Allocation>([&](const Allocation& row) { sizes.push_back(row.bytes); });
  EXPECT_THAT(sizes, ElementsAre(1, 10, 20));
}

TEST(CorrelationIds, AreKeptUntilTheyCouldWrapOrRecur) {
  report::CorrelationIds ids;
  std::set<std::uint32_t> seen;
  const auto window = [&](std::uint32_t first) {
    ids.begin_window(std::chrono::hours(1));
    for (std::uint32_t count = 0; count < 100; ++count) seen.insert(ids.of_call(first + count));
  };
  window(1);
  window(1'000'000'000);
  EXPECT_EQ(*seen.rbegin(), 1'000'000'099);
  window(1);
  window(UINT32_MAX - 50);
  EXPECT_EQ(seen.size(), 400);
  EXPECT_EQ(seen.count(0), 0);
  EXPECT_EQ(ids.of_work(0), 0);
}

}  // namespace
}  // namespace warpmeter::test

#include <bitset>

#include "analysis/overview.h"
#include "report/writer.h"
#include "unit/property.h"

namespace warpmeter::test {
namespace {

using namespace std::chrono_literals;
using analysis::Profile;

constexpr ProcessId process{1};
constexpr ThreadId main_thread{1};
constexpr ThreadId helper{2};

// A report with one process, two threads and one stream.
class Recording {
 public:
  Recording() {
    writer.add(Process{process, 100});
    writer.add(Thread{main_thread, process, 100});
    writer.add(Thread{helper, process, 101});
    writer.add(Stream{StreamId{1}, process});
  }

  void launch(int called, int start, int duration, ThreadId thread = main_thread) {
    writer.add(Call{Nanos{called}, 0ns, thread, ++correlation_});
    writer.add(Kernel{{Nanos{start}, Nanos{duration}, Timing::exact, StreamId{1}, correlation_}});
  }

  void range(const std::string& name, int start, int end) {
    writer.add(Annotation{
        Nanos{start}, Nanos{end}, NvtxStyle::start_end, main_thread, {}, {}, writer.string(name)});
  }

  Profile profile() {
    std::vector<report::Database> reports;
    reports.push_back(writer.finish());
    return Profile(std::move(reports));
  }

  report::Writer writer{report::Database::temporary("test")};

 private:
  std::uint32_t correlation_ = 0;
};

TEST(Statistics, AreThoseOfASampleAndLeaveOutWhatWasNotMeasured) {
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

TEST(GpuUse, AgreesWithCountingEachNanosecond) {
  expect_always([] {
    Recording recording;
    std::bitset<128> busy;
    int first = 128;
    int last = 0;
    for (int left = any_in(1, 8); left > 0; --left) {
      const int start = any_in(0, 100);
      const int duration = any_in(1, 20);
      recording.launch(0, start, duration);
      for (int time = start; time < start + duration; ++time) busy.set(time);
      first = std::min(first, start);
      last = std::max(last, start + duration);
    }
    const int closed = any_in(0, 100);
    const int reopened = any_in(closed, 101);
    recording.writer.add(WindowEdge{0ns, process, true});
    recording.writer.add(WindowEdge{Nanos{closed}, process, false});
    recording.writer.add(WindowEdge{Nanos{reopened}, process, true});
    Nanos idle{};
    for (int time = first; time < last; ++time) {
      if (!busy[time] && (time < closed || time >= reopened)) ++idle;
    }
    const auto use = analysis::gpu_use(recording.profile()).at(0);
    RC_ASSERT(use.busy.count() == static_cast<std::int64_t>(busy.count()));
    RC_ASSERT(use.idle.count() == idle.count());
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

TEST(Projection, CountsDepthAndTheChildrenThatLaunched) {
  Recording recording;
  recording.range("outer", 0, 100);
  recording.range("inner", 10, 20);
  recording.range("inner", 30, 40);
  recording.range("idle", 50, 60);
  recording.launch(11, 200, 5);
  recording.launch(31, 300, 5);
  const auto groups = analysis::overview_of(recording.profile()).projections;
  ASSERT_EQ(groups.size(), 2);
  const auto figures = [](const analysis::Projection& group) {
    return std::tuple(group.name, group.time.total, group.host_time, group.levels, group.children);
  };
  EXPECT_EQ(figures(groups[0]), std::tuple(":outer", 105, 100, 0, 2));
  EXPECT_EQ(figures(groups[1]), std::tuple(":inner", 10, 20, 2, 0));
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

}  // namespace
}  // namespace warpmeter::test

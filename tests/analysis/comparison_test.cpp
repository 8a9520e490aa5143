#include "analysis/compare/comparison.h"

#include <gmock/gmock.h>

#include <random>

#include "analysis/timeline/ranks.h"
#include "support/recording.h"

namespace warpmeter::test {
namespace {

using analysis::ChangeKind;
using analysis::Topic;

// A kernel with short launches and long ones, whose times scatter by a tenth.
report::Profile noisy_run(unsigned seed, double factor, int launches = 200) {
  std::mt19937 random(seed);
  std::normal_distribution<> scatter(factor, 0.1);
  Recording recording;
  for (int at = 0; at < launches; ++at) {
    const std::uint32_t blocks = at % 2 == 0 ? 10 : 1000;
    recording.use("k", blocks);
    recording.launch(0, 0, std::llround(blocks * 100 * scatter(random)));
  }
  return recording.profile();
}

ChangeKind verdict_on(const report::Profile& before, const report::Profile& after,
                      Topic topic = Topic::kernel) {
  return analysis::compare(before, after, {topic}, {}).back().verdict;
}

TEST(Comparison, TellsATenthOfChangeFromATenthOfScatter) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto before = noisy_run(seed, 1);
    EXPECT_EQ(verdict_on(before, noisy_run(seed + 100, 1)), ChangeKind::same);
    EXPECT_EQ(verdict_on(before, noisy_run(seed + 100, 1.1)), ChangeKind::worse);
    EXPECT_EQ(verdict_on(before, noisy_run(seed + 100, 0.9)), ChangeKind::better);
  }
}

TEST(Comparison, MoreLaunchesAreWorseToo) {
  EXPECT_EQ(verdict_on(noisy_run(1, 1), noisy_run(2, 1, 300)), ChangeKind::worse);
}

TEST(Comparison, ASlowFirstStepDoesNotHideAChangeInTheRest) {
  const auto run = [](std::int64_t step) {
    Recording recording;
    for (int at = 0; at < 10; ++at) recording.range("step", 0, at == 0 ? 5'000'000'000 : step + at);
    return recording.profile();
  };
  EXPECT_EQ(verdict_on(run(1'000'000), run(1'200'000), Topic::range), ChangeKind::worse);
  EXPECT_EQ(verdict_on(run(1'000'000), run(1'020'000), Topic::range), ChangeKind::same);
}

// Three ranks, of which the last computes for `slowest` a step. Each collective ends on all at
// once.
report::Profile job_with(std::int64_t slowest, const std::string& last_host,
                         std::int64_t last_clock) {
  std::vector<report::ReportSource> reports;
  for (std::uint32_t rank = 0; rank < 3; ++rank) {
    Recording recording(rank, rank == 2 ? last_host : "a");
    const std::int64_t compute = rank == 2 ? slowest : 100;
    for (std::int64_t step = 0; step < 5; ++step) {
      const std::int64_t start = step * (slowest + 10) + (rank == 2 ? last_clock : 0);
      recording.use("work");
      recording.launch(start, start, compute);
      recording.use("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
      recording.launch(start, start + compute, slowest + 10 - compute);
    }
    reports.push_back({recording.writer.finish()});
  }
  report::Profile profile(std::move(reports));
  analysis::align_clocks(profile);
  return profile;
}

TEST(Ranks, TheStragglerIsTheOneThatTheOthersWaitFor) {
  const auto job = analysis::job_of(job_with(150, "b", 0));
  ASSERT_NE(job.straggler(), nullptr);
  EXPECT_EQ(job.straggler()->title(), "rank 2 on b");
  EXPECT_EQ(job.delay.count(), 250);
  EXPECT_EQ(analysis::job_of(job_with(101, "b", 0)).straggler(), nullptr);
}

TEST(Ranks, AnotherHostsClockIsSetByTheCollectives) {
  const auto far = analysis::job_of(job_with(150, "b", 7000)).ranks.at(2);
  EXPECT_EQ(far.correction.count(), -7000);
  EXPECT_EQ(to_nanoseconds(far.span.value().start), 0);
  EXPECT_EQ(analysis::job_of(job_with(150, "a", 7000)).ranks.at(2).correction.count(), 0);
}

}  // namespace
}  // namespace warpmeter::test

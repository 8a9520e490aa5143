// The values of metrics for the launches of a report, their totals, and their source lines.

#include "analysis/metrics/metric_totals.h"
#include "analysis/metrics/source_lines.h"
#include "analysis/timeline/kernel_activity.h"
#include "base/format.h"
#include "support/recording.h"
#include "support/scratch.h"

namespace warpmeter::test {
namespace {

using analysis::LaunchMetrics;
using analysis::MetricsByLaunch;

report::ReportSource open_h100_report() {
  return {report::Database::open_to_read(in_repository("tests/fixtures/model-h100.wmrep"))};
}

auto comparable_values(const LaunchMetrics& launch) {
  std::vector<
      std::tuple<std::string, std::string_view, std::optional<double>, analysis::ValueSource>>
      values;
  values.reserve(launch.values.size());
  for (const auto& [metric, unit, value, source, section] : launch.values)
    values.emplace_back(metric, unit, analysis::numeric_value(value), source);
  return values;
}

// Adds a counted launch that executed each of the opcodes `warps` times.
void add_counted_launch(Recording& recording, const std::string& kernel,
                        const std::vector<std::string>& opcodes, std::uint64_t warps,
                        std::uint32_t lost_rows = 0) {
  const auto id = recording.writer.new_id<CountedLaunch>();
  recording.writer.add(
      CountedLaunch{.id = id,
                    .process = process,
                    .shape = recording.use(kernel),
                    .opcode_rows = static_cast<std::uint32_t>(opcodes.size()) + lost_rows});
  for (const std::string& opcode : opcodes)
    recording.writer.add(
        OpcodeCount{.launch = id, .opcode = recording.writer.string(opcode), .warps = warps});
}

// reread_l1 finds all of its little data in the caches when it is replayed.
TEST(KernelMetrics, OnTheTimelineDataThatFitsInL2MayComeFromDramOnce) {
  const report::Profile profile(open_h100_report());
  const auto launches = analysis::read_kernel_analyses(profile);
  const auto dram_percent = [&](std::size_t number) {
    const analysis::KernelAnalysis& launch = launches.at(number);
    Kernel kernel;
    kernel.duration = std::chrono::milliseconds(1);
    kernel.stream = launch.stream;
    kernel.shape = launch.kernel.id;
    return analysis::KernelActivities(profile).of(kernel).dram;
  };
  EXPECT_NEAR(dram_percent(0), 78.4, 0.1);
  EXPECT_GT(dram_percent(16), 0);
  EXPECT_LT(dram_percent(16), 1);
}

TEST(KernelMetrics, NothingIsLeftOverFromTheLaunchBefore) {
  const report::Profile profile(open_h100_report());
  const MetricsByLaunch launches(profile, analysis::parse_metrics("full"));
  ASSERT_EQ(launches.size(), 26);
  LaunchMetrics reused{.problem = "left over"};
  for (std::size_t number = 0; number < launches.size(); ++number) {
    launches.compute(number, reused);
    EXPECT_EQ(comparable_values(reused), comparable_values(launches.at(number))) << number;
    EXPECT_EQ(reused.problem, "");
  }
}

TEST(KernelMetrics, TotalsFollowNamesWhenLaunchesRunDifferentOpcodes) {
  Recording recording;
  add_counted_launch(recording, "a", {"FADD", "EXIT"}, 1);
  add_counted_launch(recording, "b", {"EXIT"}, 1000);
  add_counted_launch(recording, "a", {"EXIT"}, 11);
  add_counted_launch(recording, "a", {"EXIT"}, 100, 1);
  const report::Profile profile = recording.profile();
  std::vector<std::string> totals;
  for (const analysis::KernelMetricTotals& kernel :
       analysis::metric_totals(profile, analysis::parse_metrics("opcode_mix,inst_executed"))) {
    for (const analysis::MetricTotal& total : kernel.metrics)
      totals.push_back(sformat("{} {}: {:g} in {}", profile.text(kernel.kernel.name), total.metric,
                               total.sum, total.launches));
  }
  EXPECT_THAT(totals,
              testing::ElementsAre("a opcode_mix[FADD]: 1 in 1", "a opcode_mix[EXIT]: 12 in 2",
                                   "a inst_executed: 13 in 2", "a opcode_mix: 0 in 0",
                                   "b opcode_mix[EXIT]: 1000 in 1", "b inst_executed: 1000 in 1"));
}

TEST(KernelMetrics, LostCountsAreNoticedInTheReportThatLostThem) {
  Recording recording;
  add_counted_launch(recording, "whole", {"FADD", "EXIT"}, 1);
  add_counted_launch(recording, "cut", {"EXIT"}, 1, 1);
  std::vector<report::ReportSource> reports;
  reports.push_back(open_h100_report());
  reports.push_back({recording.writer.finish()});
  const std::vector<Notice> notices =
      analysis::counting_notices(report::Profile(std::move(reports)));
  ASSERT_EQ(notices.size(), 1);
  EXPECT_EQ(notices[0].detail, "1 launch (cut): some of its counts were lost.");
}

TEST(KernelMetrics, ModellingOnlyTheAccessesAgainGivesTheSameLoads) {
  const report::Profile profile(open_h100_report());
  for (analysis::KernelAnalysis launch : analysis::read_kernel_analyses(profile)) {
    const auto before = speed_of_light(launch);
    if (!before) continue;
    launch.accesses.pop_back();
    launch.traffic.clear();
    const analysis::Loads expected = speed_of_light(launch).value().loads;
    const analysis::Loads actual = speed_of_light(launch, *before).loads;
    for (const analysis::Unit unit : analysis::all_units) {
      EXPECT_EQ(actual[unit].low, expected[unit].low);
      EXPECT_EQ(actual[unit].high, expected[unit].high);
    }
  }
}

TEST(KernelMetrics, TheCostliestLineIsTheFirstOfAllLines) {
  const report::Profile profile(open_h100_report());
  for (const analysis::KernelAnalysis& launch : analysis::read_kernel_analyses(profile)) {
    const auto all = costs_by_location(profile, launch, true);
    const auto top = costs_by_location(profile, launch, true, 1);
    ASSERT_EQ(top.size(), 1);
    EXPECT_TRUE(std::ranges::is_sorted(all, std::greater{}, &analysis::LocationCost::share));
    EXPECT_EQ(top[0].place, all.at(0).place);
    EXPECT_EQ(top[0].share(), all[0].share());
    EXPECT_EQ(top[0].cost_share, all[0].cost_share);
  }
}

}  // namespace
}  // namespace warpmeter::test

// Each requested metric is assigned to hardware counters or to probes, according to --counters.

#include "run/metric_plan.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace warpmeter::test {
namespace {

using run::CounterMode;

// Returns the collector's settings that are switched on, followed by its hardware metrics.
std::string plan_for(std::string_view metrics, CounterMode mode) {
  capture::Settings settings;
  plan_metric_collection(analysis::parse_metrics(metrics), mode, settings);
  Words words;
  if (settings.probes) words.emplace_back("probes");
  if (settings.fall_back_to_probes) words.emplace_back("fallback");
  if (settings.accesses) words.emplace_back("accesses");
  if (settings.timed) words.emplace_back("timed");
  if (settings.modelled) words.emplace_back("modelled");
  if (!settings.hardware_metrics.empty()) words.push_back(settings.hardware_metrics);
  return join(words, " ");
}

TEST(MetricPlan, ProbesCollectOnlyWhatTheMetricsNeed) {
  for (const CounterMode mode : {CounterMode::automatic, CounterMode::software}) {
    EXPECT_EQ(plan_for("inst_executed", mode), "probes fallback");
    EXPECT_EQ(plan_for("launch__grid_size", mode), "probes fallback");
    EXPECT_EQ(plan_for("gld_efficiency", mode), "probes fallback accesses modelled");
    EXPECT_EQ(plan_for("duration", mode), "probes fallback accesses timed");
  }
}

TEST(MetricPlan, AutoModeUsesHardwareCountersOnlyWhereTheyAreRequired) {
  EXPECT_EQ(plan_for("dram__bytes_read.sum,inst_executed", CounterMode::automatic),
            "probes fallback accesses timed modelled dram__bytes_read.sum");
  EXPECT_EQ(plan_for("dram__bytes_read.sum,duration,launch__grid_size", CounterMode::automatic),
            "fallback accesses timed modelled dram__bytes_read.sum,gpu__time_duration.sum");
}

TEST(MetricPlan, TheSetAllAndSoftwareModeModelWhatHardwareCountersWouldGive) {
  EXPECT_EQ(plan_for("all", CounterMode::automatic), "probes fallback accesses timed modelled");
  EXPECT_EQ(plan_for("sol", CounterMode::software), "probes fallback accesses timed modelled");
  EXPECT_EQ(plan_for("sm_imbalance", CounterMode::automatic),
            "probes fallback accesses timed modelled");
  EXPECT_EQ(plan_for("all,ipc", CounterMode::automatic),
            "probes fallback accesses timed modelled "
            "gpu__time_duration.sum,sm__inst_executed.avg.per_cycle_active");
}

TEST(MetricPlan, HardwareModeUsesProbesOnlyWhereThereIsNoHardwareMetric) {
  EXPECT_EQ(plan_for("inst_executed,smsp__inst_executed.sum", CounterMode::hardware),
            "accesses timed smsp__inst_executed.sum");
  EXPECT_EQ(plan_for("inst_executed,inst_fp_32", CounterMode::hardware),
            "probes accesses timed smsp__inst_executed.sum");
  EXPECT_EQ(plan_for("inst_fp_32", CounterMode::hardware), "probes");
}

}  // namespace
}  // namespace warpmeter::test

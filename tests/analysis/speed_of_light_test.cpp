// Tests the modelled loads, clock and occupancy on launches with made-up counts.

#include "analysis/metrics/speed_of_light.h"

#include <gtest/gtest.h>

namespace warpmeter::test {
namespace {

// The GPU has one SM at 1 GHz, so that the duration is in cycles.
class SpeedOfLight : public testing::Test {
 protected:
  SpeedOfLight() {
    launch.device = {.compute_major = 9, .sm_count = 1, .clock_hz = 1'000'000'000};
    launch.kernel.grid = {100, 1, 1};
    launch.duration = 100'000;
  }

  [[nodiscard]] analysis::SpeedOfLight modelled() const { return speed_of_light(launch).value(); }

  analysis::KernelAnalysis launch{};
};

TEST_F(SpeedOfLight, ALoadIsAShareOfTheTimeThatHardwareCountersWouldRun) {
  launch.opcodes.push_back({{.warps = 500}, "MUFU"});
  launch.duration = 1000;
  EXPECT_EQ(modelled().elapsed_cycles, 1000);
  EXPECT_NEAR(modelled().loads[analysis::Unit::compute].low, 49, 1);
}

TEST_F(SpeedOfLight, ASharedAccessThatNoLanePerformsStillTakesAPassThroughL1) {
  launch.opcodes.push_back({{.warps = 30'000}, "LDS"});
  launch.accesses.push_back({{.requests = 10'000, .units = 40'000}, {sass::Space::shared}});
  EXPECT_NEAR(modelled().loads[analysis::Unit::l1].low, 60, 1);
}

TEST_F(SpeedOfLight, TensorWorkLowersAClockThatWasNotTimed) {
  launch.timed_clock_hz = 0.99e9;  // that of other launches
  EXPECT_EQ(modelled().clock_hz, 0.99e9);
  launch.opcodes.push_back(
      {{.warps = 1000, .tensor_operations = 4096 * 50'000UL}, "HGMMA", "fp16"});
  EXPECT_NEAR(modelled().clock_hz, 0.85e9, 0.01e9);
  launch.residency = Residency{.active_sms = 1, .active_cycles = 99'000, .longest_cycles = 99'000};
  EXPECT_EQ(modelled().clock_hz, 0.99e9);
}

}  // namespace
}  // namespace warpmeter::test

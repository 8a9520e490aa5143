// Checks which part of L2 each kind of traffic keeps busiest.

#include "simulation/l2_load.h"

#include <gtest/gtest.h>

namespace warpmeter::test {
namespace {

using simulation::L2Traffic;

double cycles_to_read(int sm, L2Traffic traffic) {
  traffic.lookups = traffic.sectors + traffic.remote_sectors;
  simulation::L2Load load;
  load.add(sass::Action::load, traffic, find_gpu_architecture(sm)->memory.value());
  return load.busiest();
}

TEST(L2Load, WholeLinesAreLimitedByTheBytesThatASliceReturns) {
  EXPECT_EQ(cycles_to_read(90, {.requests = 100, .sectors = 400}), 200);
  EXPECT_EQ(cycles_to_read(86, {.requests = 100, .sectors = 400}), 400);
}

TEST(L2Load, SingleSectorsAreLimitedByTheTags) {
  EXPECT_EQ(cycles_to_read(90, {.requests = 100, .sectors = 100}), 100);
}

TEST(L2Load, AStreamIsLimitedByTheLinkBetweenThePartitions) {
  EXPECT_GT(
      cycles_to_read(
          90, {.requests = 100, .sectors = 400, .remote_sectors = 200, .dram_sectors_read = 400}),
      400);
}

}  // namespace
}  // namespace warpmeter::test

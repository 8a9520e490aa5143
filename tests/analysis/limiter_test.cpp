#include "analysis/metrics/limiter.h"

#include <gtest/gtest.h>

#include "sass/variants.h"

namespace warpmeter::test {
namespace {

using analysis::Limiter;

// A launch of 1 ms on an H100, whose warps each load eight constants and nothing else.
analysis::KernelAnalysis constant_lookups(std::string_view variant) {
  constexpr std::uint64_t loads = std::uint64_t{8} * 524'288;
  analysis::KernelAnalysis launch;
  launch.device = {.compute_major = 9,
                   .sm_count = 132,
                   .clock_hz = 1'980'000'000,
                   .bytes_per_second = 3'350'000'000'000};
  launch.kernel.grid = {65'536, 1, 1};
  launch.duration = 1e6;
  launch.timed_by = analysis::TimedBy::replay;
  launch.access_rows = 0;
  launch.opcodes.push_back({{.warps = loads, .enabled_threads = 32 * loads}, "LDC", "", variant});
  return launch;
}

// ncu put such a kernel, with a random index in each lane, at 97% of compute.
TEST(Limiter, IsNotCalledLatencyWhereIndexedConstantsMayBeTheLimit) {
  EXPECT_EQ(limiter_of(constant_lookups("")).kind, Limiter::Kind::latency);
  const Limiter indexed = limiter_of(constant_lookups(sass::variant::indexed));
  EXPECT_EQ(indexed.kind, Limiter::Kind::unknown);
  EXPECT_EQ(indexed.doubt, Limiter::Doubt::indexed_constants);
}

TEST(Limiter, IsNotDramWhereALargerL2WouldLeaveDramIdle) {
  constexpr std::uint64_t bytes = 3'000'000'000;
  analysis::KernelAnalysis launch = constant_lookups("");
  launch.model.emplace();
  launch.traffic.push_back({{.dram_bytes_read = bytes, .doubtful_dram_bytes = bytes / 2},
                            {sass::Space::global, sass::Action::load}});
  EXPECT_TRUE(limiter_of(launch).names(analysis::Unit::dram));
  launch.traffic[0].doubtful_dram_bytes = bytes / 4 * 3;
  EXPECT_EQ(limiter_of(launch).kind, Limiter::Kind::unknown);
  EXPECT_EQ(limiter_of(launch).doubt, Limiter::Doubt::near_l2_size);
}

TEST(Limiter, IsUnknownForCountsThatIncludeChildKernels) {
  analysis::KernelAnalysis launch = constant_lookups("");
  launch.includes_children = true;
  launch.duration.reset();
  EXPECT_EQ(limiter_of(launch).doubt, Limiter::Doubt::includes_children);
}

}  // namespace
}  // namespace warpmeter::test

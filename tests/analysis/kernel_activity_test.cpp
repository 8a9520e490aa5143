// Tests the GPU's activity as it is estimated from a kernel's name and shape alone.

#include "analysis/timeline/kernel_activity.h"

#include <gtest/gtest.h>

namespace warpmeter::test {
namespace {

analysis::KernelActivity activity_of(std::string_view name, std::uint32_t blocks,
                                     std::uint64_t dram_bytes_per_second = 2'000'000'000'000) {
  Shape shape;
  shape.grid = {blocks, 1, 1};
  Device device{.sm_count = 100};
  device.bytes_per_second = dram_bytes_per_second;
  return analysis::activity_from_shape(shape, device, name);
}

TEST(KernelActivities, OnlyAStreamingKernelKeepsUpWithAFasterDram) {
  constexpr std::uint64_t faster = 3'000'000'000'000;
  constexpr auto streaming = "at::native::vectorized_elementwise_kernel<4>";
  EXPECT_EQ(activity_of(streaming, 1000).dram, 80);
  EXPECT_EQ(activity_of(streaming, 1000, faster).dram, 80);
  EXPECT_NEAR(activity_of("conv_depthwise2d_forward_kernel", 1000).dram, 10, 0.1);
  EXPECT_NEAR(activity_of("conv_depthwise2d_forward_kernel", 1000, faster).dram, 6.7, 0.1);
}

TEST(KernelActivities, ASmallGridUsesItsShareOfTheGpu) {
  const analysis::KernelActivity full = activity_of("nvjet_tst_128x256", 1000);
  const analysis::KernelActivity half = activity_of("nvjet_tst_128x256", 50);
  EXPECT_GT(full.tensor, 50);
  EXPECT_EQ(std::tuple(half.sm_active, half.tensor, half.dram),
            std::tuple(50, full.tensor / 2, full.dram / 2));
  EXPECT_EQ(activity_of("saxpy", 1000).tensor, 0);
}

TEST(KernelActivities, SmsWithFewerBlocksThanOthersAreIdleForPartOfTheTime) {
  EXPECT_EQ(activity_of("saxpy", 200).sm_active, 100);
  EXPECT_NEAR(activity_of("saxpy", 150).sm_active, 87.5, 0.1);
  EXPECT_NEAR(activity_of("saxpy", 10'050).sm_active, 99.75, 0.1);
}

}  // namespace
}  // namespace warpmeter::test

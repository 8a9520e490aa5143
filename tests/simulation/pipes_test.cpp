// Holds the tensor peaks against NVIDIA's data sheets.

#include "simulation/pipes.h"

#include <gtest/gtest.h>

#include "sass/variants.h"

namespace warpmeter::test {
namespace {

double teraflops(int sm, std::string_view name, double sms, double gigahertz,
                 std::string_view input, std::string_view variant = {}) {
  return tensor_peak({"HMMA", input, variant}, simulation::sm_rates(sm, name).value()) * sms *
         gigahertz / 1000;
}

TEST(TensorPeaks, AreHalvedOnGeForceForFp32Accumulators) {
  constexpr std::string_view rtx_4090 = "NVIDIA GeForce RTX 4090";
  EXPECT_NEAR(teraflops(89, rtx_4090, 128, 2.52, "bf16"), 165.2, 0.5);
  EXPECT_NEAR(teraflops(89, rtx_4090, 128, 2.52, "tf32"), 82.6, 0.5);
  EXPECT_NEAR(teraflops(89, rtx_4090, 128, 2.52, "fp16", sass::variant::fp16_accumulator), 330.3,
              0.5);
  EXPECT_NEAR(teraflops(89, rtx_4090, 128, 2.52, "int8"), 660.6, 0.5);
  EXPECT_NEAR(teraflops(120, "NVIDIA GeForce RTX 5090", 170, 2.407, "bf16"), 209.5, 0.5);
}

TEST(TensorPeaks, AreWholeOnOtherCards) {
  EXPECT_NEAR(teraflops(89, "NVIDIA RTX 6000 Ada Generation", 142, 2.505, "bf16"), 364.2, 0.5);
  EXPECT_NEAR(teraflops(80, "NVIDIA A100-SXM4-80GB", 108, 1.41, "fp16"), 312, 0.5);
}

}  // namespace
}  // namespace warpmeter::test

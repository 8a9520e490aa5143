// Tests the short forms of the names of kernels and CUDA calls.

#include "model/names.h"
#include "support/property.h"

namespace warpmeter::test {
namespace {

TEST(Names, ShortNamesKeepTheArgumentsThatIdentifyAKernel) {
  EXPECT_EQ(short_name("void ns::(anonymous namespace)::scan<256, float>(float*)", 60),
            "scan<256, float>");
  EXPECT_EQ(short_name("triton_poi_fused_add_0", 60), "triton_poi_fused_add_0");
  EXPECT_EQ(
      short_name(
          "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, "
          "std::array<char*, 1ul> >(int, at::native::FillFunctor<float>, std::array<char*, 1ul>)",
          60),
      "vectorized_elementwise_kernel<FillFunctor<float>>");
}

TEST(Names, AnyStringHasAShortName) {
  expect_always([] {
    const auto name = *rc::gen::nonEmpty(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("<>(){}[]:, a#"))));
    RC_ASSERT(!short_name(name, 40).empty());
  });
}

TEST(Names, OnlyFourDigitVersionsAreDroppedFromCalls) {
  EXPECT_EQ(call_name("cudaMemcpy_v3020"), "cudaMemcpy");
  EXPECT_EQ(call_name("cuMemAlloc_v2"), "cuMemAlloc_v2");
}

TEST(Names, ANameThatIsStillMangledHasABaseName) {
  EXPECT_EQ(base_name("_ZN7cutlass6KernelI4GemmEEvNT_6ParamsE"), "Kernel");
}

}  // namespace
}  // namespace warpmeter::test

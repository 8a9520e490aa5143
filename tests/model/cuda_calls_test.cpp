// Tests the classification of CUDA calls, and checks its table against CUPTI's headers.

#include "model/cuda_calls.h"

#include <cuda.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/cuda_call_table.h"

namespace warpmeter::test {
namespace {

using cuda_calls::Row;

constexpr std::initializer_list<std::pair<std::int64_t, const char*>> cupti_calls{
#include "driver_calls.inc"
#include "runtime_calls.inc"
};

// Expects each row that sets `Property` to be the first match for at least one real function.
template <class Property>
void expect_rows_are_used() {
  std::set<const Row*> used;
  for (const auto& [id, name] : cupti_calls) {
    used.insert(std::ranges::find_if(cuda_calls::table, [&](const Row& row) {
      return row.get<Property>() && cuda_calls::matches(row.pattern, name);
    }));
  }
  for (const Row& row : cuda_calls::table) {
    if (!row.get<Property>() || row.since.version > CUDA_VERSION) continue;
    EXPECT_TRUE(used.contains(&row)) << row.pattern << " applies to no function in CUPTI's headers";
  }
}

TEST(CudaCalls, EveryRowAppliesToARealFunction) {
  []<class... Properties>(const cuda_calls::BasicRow<Properties...>&) {
    (expect_rows_are_used<Properties>(), ...);
  }(cuda_calls::table.front());
}

TEST(CudaCalls, PatternsMatchWholeNames) {
  using cuda_calls::matches;
  EXPECT_TRUE(matches("cuInit", "cuInit"));
  EXPECT_FALSE(matches("cuInit", "cuInit_v2"));
  EXPECT_TRUE(matches("cuInit*", "cuInit"));
  EXPECT_FALSE(matches("Init*", "cuInit"));
  EXPECT_FALSE(matches("*Mem", "cuMemFree"));
  EXPECT_TRUE(matches("cu*Node*Params", "cuGraphNodeSetParams"));
  EXPECT_FALSE(matches("*Set*Node*", "cuGraphNodeSetParams"));
  EXPECT_FALSE(matches("cuMem*Mem", "cuMem"));
}

TEST(CudaCalls, AreClassified) {
  EXPECT_TRUE(is_trivial_call("cudaGetLastError_v3020"));
  EXPECT_FALSE(is_trivial_call("cudaGetDeviceProperties_v12000"));
  EXPECT_TRUE(launches_kernel("cudaLaunchKernelExC_v11060"));
  EXPECT_FALSE(launches_kernel("cudaLaunchHostFunc_v10000"));
  EXPECT_FALSE(launches_kernel("cuLaunchCooperativeKernelMultiDevice"));
  EXPECT_EQ(sync_kind_of("cudaStreamSynchronize_ptsz_v7000"), SyncKind::stream);
  EXPECT_EQ(sync_kind_of("cudaMemcpy_v3020"), std::nullopt);
  EXPECT_EQ(stream_capture_of("cudaStreamBeginCapture_v10000"), StreamCapture::begin);
  EXPECT_EQ(stream_capture_of("cuStreamEndCapture_ptsz"), StreamCapture::end);
  EXPECT_EQ(memory_call_of("cudaMemcpyAsync"), MemoryCall::copy);
  EXPECT_EQ(memory_call_of("cudaMalloc"), MemoryCall::blocking_allocation);
  EXPECT_EQ(memory_call_of("cudaMallocAsync"), MemoryCall::none);
  EXPECT_EQ(role_of("cuGraphExecKernelNodeSetParams_v2"), CallRole::change_node);
  EXPECT_EQ(role_of("cudaLaunchKernel_v7000"), CallRole::none);
}

TEST(CudaCalls, EachPropertyComesFromItsOwnFirstMatch) {
  EXPECT_EQ(role_of("cuLaunchKernelEx"), CallRole::configured_launch);
  EXPECT_TRUE(launches_kernel("cuLaunchKernelEx"));
  EXPECT_EQ(role_of("cuIpcGetEventHandle"), CallRole::open_shared_event);
  EXPECT_TRUE(is_trivial_call("cuIpcGetEventHandle"));
}

TEST(CudaCalls, FunctionsOfANewerDriverAreClassifiedByFamily) {
  EXPECT_EQ(role_of("cuLaunchSomethingNew"), CallRole::untracked_launch);
  EXPECT_EQ(role_of("cuCtxCreate_v9"), CallRole::allocate_unknown);
  EXPECT_TRUE(is_trivial_call("cuSomethingGetNew"));
  EXPECT_FALSE(is_trivial_call("cuSomethingNew"));
}

}  // namespace
}  // namespace warpmeter::test

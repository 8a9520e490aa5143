// The collector reads the records of every CUPTI version through the structs of 11.8. That is valid
// as long as the fields that it reads have the same offsets and sizes in the newest structs.

#include <gtest/gtest.h>

#include "nvidia/cupti.h"

namespace warpmeter::nvidia {
namespace {

#define EXPECT_SAME_FIELD(field)                                   \
  EXPECT_EQ(offsetof(Old, field), offsetof(New, field)) << #field; \
  EXPECT_EQ(sizeof(Old::field), sizeof(New::field)) << #field

template <class Old, class New>
void expect_same_common_fields() {
  EXPECT_SAME_FIELD(start);
  EXPECT_SAME_FIELD(end);
  EXPECT_SAME_FIELD(deviceId);
  EXPECT_SAME_FIELD(contextId);
  EXPECT_SAME_FIELD(streamId);
  EXPECT_SAME_FIELD(correlationId);
  EXPECT_SAME_FIELD(graphNodeId);
}

#if CUPTI_API_VERSION >= 130000

TEST(CuptiLayout, Kernels) {
  using Old = KernelRecord;
  using New = CUpti_ActivityKernel10;
  expect_same_common_fields<Old, New>();
  EXPECT_SAME_FIELD(name);
  EXPECT_SAME_FIELD(gridX);
  EXPECT_SAME_FIELD(blockZ);
  EXPECT_SAME_FIELD(clusterZ);
  EXPECT_SAME_FIELD(registersPerThread);
  EXPECT_SAME_FIELD(staticSharedMemory);
  EXPECT_SAME_FIELD(dynamicSharedMemory);
  EXPECT_SAME_FIELD(localMemoryPerThread);
}

TEST(CuptiLayout, Copies) {
  using Old = CopyRecord;
  using New = CUpti_ActivityMemcpy6;
  expect_same_common_fields<Old, New>();
  EXPECT_SAME_FIELD(bytes);
  EXPECT_SAME_FIELD(dstKind);
  EXPECT_EQ(sizeof(Old), offsetof(New, copyCount));
  EXPECT_EQ(sizeof(BatchedCopyRecord), sizeof(Old) + sizeof(New::copyCount));
}

TEST(CuptiLayout, Allocations) {
  using Old = MemoryRecord;
  using New = CUpti_ActivityMemory4;
  EXPECT_SAME_FIELD(timestamp);
  EXPECT_SAME_FIELD(bytes);
  EXPECT_SAME_FIELD(deviceId);
}

TEST(CuptiLayout, Syncs) {
  using Old = SyncRecord;
  using New = CUpti_ActivitySynchronization2;
  EXPECT_SAME_FIELD(end);
  EXPECT_SAME_FIELD(cudaEventId);
}

TEST(CuptiLayout, Migrations) {
  using Old = MigrationRecord;
  using New = CUpti_ActivityUnifiedMemoryCounter3;
  EXPECT_SAME_FIELD(end);
  EXPECT_SAME_FIELD(dstId);
  EXPECT_SAME_FIELD(flags);
}

TEST(CuptiLayout, Devices) {
  using Old = DeviceRecord;
  using New = CUpti_ActivityDevice5;
  EXPECT_SAME_FIELD(id);
  EXPECT_SAME_FIELD(name);
  EXPECT_SAME_FIELD(isCudaVisible);
  EXPECT_SAME_FIELD(migUuid);
}

#else

TEST(CuptiLayout, NeedsNewerHeaders) { GTEST_SKIP() << "Built with headers older than CUDA 13."; }

#endif

}  // namespace
}  // namespace warpmeter::nvidia

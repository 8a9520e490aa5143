// Files in every released format must always open without loss. Never change a fixture: add
// another.

#include "support/command.h"

namespace warpmeter::test {
namespace {

class ReleasedFormats : public WithFakes, public testing::WithParamInterface<const char*> {};

TEST_P(ReleasedFormats, GiveTheSameTables) {
  variables["FILE"] = in_repository("tests/fixtures") / GetParam();
  const CommandResult tables = shell(
      "warpmeter stats \"$FILE\" --format csv -r "
      "cuda_gpu_kern_sum,cuda_api_sum,cuda_gpu_mem_time_sum,"
      "cuda_gpu_mem_size_sum,nvtx_sum,nvtx_gpu_proj_sum,cuda_gpu_trace,gpu_work_trace");
  EXPECT_EQ(tables.status, 0);
  EXPECT_EQ(tables.err, "");
  EXPECT_EQ(tables.out, read(in_repository("tests/fixtures/format-1.csv")));
}

INSTANTIATE_TEST_SUITE_P(Each, ReleasedFormats,
                         testing::Values("format-1.wmrep", "format-1.wmcap"));

}  // namespace
}  // namespace warpmeter::test

// GPU memory, from the allocating call to the tables. These tests run on the fakes, and again on a
// real GPU.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Memory : public OnAnyGpu {
 protected:
  // Returns the sizes of the allocations in order, with a minus for a release. A module's variables
  // are left out.
  [[nodiscard]] std::string changes(
      const std::string& table = "allocations WHERE memory = 2") const {
    return query(
        "SELECT group_concat(size, ' ') FROM (SELECT iif(freed, -bytes, bytes) AS size FROM " +
        table + " ORDER BY time, freed)");
  }

  std::string peak() {
    return shell("warpmeter summary report1.wmrep --format json | grep -m1 peak_used | tr -dc 0-9")
        .out;
  }
};

TEST_F(Memory, EachAllocationHasItsLine) {
  record("hold=1048576 hold=2097152 release launch sync");
  EXPECT_EQ(changes(), "1048576 2097152 -2097152");
  EXPECT_EQ(query("SELECT count(stack) FROM allocations WHERE memory = 2 AND NOT freed"), "2");
  EXPECT_EQ(peak(), "3145728");
}

TEST_F(Memory, AWindowKnowsWhatWasHeldBeforeIt) {
  record(
      "hold=1048576 hold=8388608 release hold=2097152 push=w hold=4194304 launch release release "
      "pop hold=16777216 release sleep=300 push=w launch pop sync",
      "-p w");
  EXPECT_EQ(changes(), "1048576 2097152 4194304 -4194304 -2097152");
  EXPECT_EQ(query("SELECT count(stack) FROM allocations WHERE memory = 2 AND NOT freed"), "3");
  EXPECT_EQ(peak(), "7340032");
}

TEST_F(Memory, APoolHasItsSizeBesideItsAllocations) {
  record("hold-in-pool=1048576 launch release");
  EXPECT_EQ(query("SELECT DISTINCT source FROM allocations WHERE memory = 2"), "1");
  EXPECT_EQ(query("SELECT bytes FROM pool_sizes ORDER BY time"), "33554432\n0");
}

TEST_F(Memory, VirtualMemoryLivesUntilItIsUnmapped) {
  record("hold-virtual=4194304 hold=1048576 launch release release");
  EXPECT_EQ(changes(), "4194304 1048576 -1048576 -4194304");
  EXPECT_EQ(query("SELECT count(stack) FROM allocations WHERE source = 2"), "1");
}

TEST_F(Memory, AResetFreesWhatItsContextHeld) {
  record("hold=8388608 launch sync reset hold=1048576 launch sync");
  EXPECT_EQ(changes(), "8388608 -8388608 1048576");
  EXPECT_EQ(peak(), "8388608");
}

TEST_F(Memory, ReadingTheGpusUseIsNotACallOfTheProgram) {
  record("hold-virtual=4194304 hold=1048576");
  EXPECT_NE(query("SELECT count(*) FROM memory_readings WHERE total > used"), "0");
  EXPECT_THAT(stats("cuda_api_sum", {"Name"}), Not(HasSubstr("MemGetInfo")));
}

TEST_F(Memory, ARefusalSurvivesAnAbortRightAfterIt) {
  const CommandResult run = shell("warpmeter run actor hold=8388608 launch sync too-much signal=6");
  EXPECT_EQ(run.status, 134);
  EXPECT_THAT(run.err, HasSubstr("CUDA refused a request for 1.00 TB"));
  EXPECT_THAT(run.err, HasSubstr("8.39 MB"));
}

// The fake of PyTorch's allocator needs the other fakes.
class FakeTorch : public Memory {
 protected:
  void SetUp() override {}
};

TEST_F(FakeTorch, TensorsAreFollowedInsideItsSegments) {
  shell(
      "warpmeter run -p w actor load-torch hold=1000000 tensor=1000 tensor=50000 free-tensor "
      "push=w "
      "tensor=200 launch free-tensor tensor=2000000 pop exit=1");
  EXPECT_EQ(changes("tensor_allocations"), "1000 200 -200");
  EXPECT_EQ(peak(), "1200");
  EXPECT_EQ(query("SELECT bytes, allocated, reserved FROM failed_allocations"),
            "2000000|1000|1000000");
}

TEST_F(Memory, WithoutStacksOnlyCuptisAllocationsAreRecorded) {
  record("hold=1048576 hold-virtual=4194304 launch sync", "--stacks none");
  EXPECT_EQ(changes(), "1048576");
}

}  // namespace
}  // namespace warpmeter::test

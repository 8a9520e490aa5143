// Capture windows. These tests run on the fakes, and again on a real GPU.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Windows : public OnAnyGpu {
 protected:
  // Each test copies a different number of bytes at each stage, so the sizes show which stages were
  // recorded.
  [[nodiscard]] std::string sizes() const {
    return query("SELECT group_concat(bytes, ' ') FROM (SELECT bytes FROM copies ORDER BY start)");
  }

  // Expects the API call of every recorded kernel and copy, and no other launch or copy calls.
  void expect_work_with_its_calls(int launches, int copies) {
    const auto calls = [&](const std::string& name) {
      return query(
          "SELECT count(*) FROM calls JOIN strings ON strings.id = name WHERE value LIKE '" + name +
          "_v%'");
    };
    EXPECT_EQ(query("SELECT count(*) FROM kernels"), std::to_string(launches));
    EXPECT_EQ(calls("cudaLaunchKernel"), std::to_string(launches));
    EXPECT_EQ(calls("cudaMemcpy"), std::to_string(copies));
    EXPECT_EQ(causes(), "");
  }
};

constexpr const char* two_profiler_ranges =
    "upload=1 profiler=on upload=2 profiler=off upload=3 profiler=on upload=4 profiler=off "
    "upload=5";

TEST_F(Windows, ProfilerCallsAreIgnoredByDefault) {
  record(two_profiler_ranges);
  EXPECT_EQ(sizes(), "1 2 3 4 5");
}

TEST_F(Windows, EveryProfilerRangeIsRecorded) {
  record(two_profiler_ranges, "--capture-range cudaProfilerApi");
  EXPECT_EQ(sizes(), "2 4");
  expect_work_with_its_calls(0, 2);
}

TEST_F(Windows, AWindowOpenedAfterCudaStartsHasItsCallsAndRanges) {
  for (const char* options :
       {"--capture-range cudaProfilerApi", "-p step", "-p step --all-calls"}) {
    record(
        "launch sync repeat=3 [ profiler=on push=step repeat=10 [ launch ] upload=1 pop "
        "profiler=off launch upload=2 ]",
        std::string("-f -o report1 ") + options);
    expect_work_with_its_calls(30, 3);
    EXPECT_EQ(stats("nvtx_gpu_proj_sum", {"Range", "Total GPU Ops"}), ":step|33") << options;
  }
}

TEST_F(Windows, OnlyTheMigrationsInsideAreKept) {
  record("migrate=4194304 push=step migrate=65536 pop migrate=4194304", "-p step");
  EXPECT_EQ(query("SELECT sum(bytes) FROM copies"), "131072");
}

TEST_F(Windows, OnlyTheFirstProfilerRangeIsRecordedWithStop) {
  record(two_profiler_ranges, "--capture-range=cudaProfilerApi --capture-range-end=stop");
  EXPECT_EQ(sizes(), "2");
}

TEST_F(Windows, WorkLaunchedInsideIsKeptThoughItEndsOutside) {
  record("launch profiler=on spin=100 profiler=off launch sync", "--capture-range cudaProfilerApi");
  EXPECT_EQ(query("SELECT duration > 90e6 FROM kernels"), "1");
  EXPECT_EQ(causes(), "");
}

TEST_F(Windows, AnNvtxRangeOpensAWindow) {
  record("upload=1 push=other upload=2 pop push=step upload=3 push=inner upload=4 pop pop upload=5",
         "--capture-range nvtx --nvtx-capture step");
  EXPECT_EQ(sizes(), "3 4");
  EXPECT_EQ(stats("nvtx_sum", {"Range"}), ":step\n:inner");
}

TEST_F(Windows, TheRangeMayOpenBeforeCudaStartsAndNameADomain) {
  record("domain=a push=step upload=1 pop domain=b push=step upload=2 pop", "-p step@a");
  EXPECT_EQ(sizes(), "1");
}

TEST_F(Windows, DelayAndDurationLimitTheWindowButNotTheProgram) {
  const CommandResult run = record("upload=1 sleep=3000 upload=2 sleep=3000 upload=3 print=done",
                                   "--delay 2.9 --duration 3s");
  EXPECT_EQ(sizes(), "2");
  expect_work_with_its_calls(0, 1);
  EXPECT_EQ(run.out, "done\n");
}

TEST_F(Windows, SeveralRangesMayBeNamed) {
  record("push=a upload=1 pop push=b upload=2 pop push=c upload=3 pop", "-p a -p c");
  EXPECT_EQ(sizes(), "1 3");
}

TEST_F(Windows, KillEndsTheProgramAndItsChildrenAfterTheWindow) {
  const CommandResult run = shell(
      "warpmeter run -p a --capture-range-end stop --kill TERM "
      "bash -c 'actor push=a upload=1 pop sleep=600000; echo went on'");
  EXPECT_EQ(run.status, 143);
  EXPECT_EQ(run.out, "");
  EXPECT_EQ(sizes(), "1");
  EXPECT_EQ(shell("warpmeter run --duration 100ms --kill 9 sleep 600").status, 137);
  EXPECT_EQ(shell("warpmeter run --kill TERM true").status, 2);
}

TEST_F(Windows, AWindowThatNeverOpensIsExplained) {
  const CommandResult run = record("launch sync", "-p misspelt");
  EXPECT_EQ(causes(), "capture-range-never-started");
  EXPECT_THAT(run.err, HasSubstr("--nvtx-capture misspelt"));
}

}  // namespace
}  // namespace warpmeter::test

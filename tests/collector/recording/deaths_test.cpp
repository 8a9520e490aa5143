// Programs that fault or hang. These tests run on the fakes, and again on a real GPU.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Deaths : public OnAnyGpu {
 protected:
  // The result is not wrapped.
  std::string summary_of(const std::string& steps, const std::string& options = {}) {
    return shell("warpmeter run " + options + " actor " + steps + " 2>&1 | tr -s '\\n ' ' '").out;
  }
};

TEST_F(Deaths, AFaultNamesItsKernelAndTheCallThatReportedIt) {
  EXPECT_THAT(summary_of("launch launch fault launch try-sync exit=1"),
              AllOf(HasSubstr("illegal address"), HasSubstr("running kernel was fault"),
                    HasSubstr("reported by cudaDeviceSynchronize"), Not(HasSubstr("Warning"))));
  EXPECT_EQ(query("SELECT count(*) FROM calls JOIN strings ON id = name WHERE value LIKE '%Sync%'"),
            "1");
}

TEST_F(Deaths, AFaultSurvivesAnAbortRightAfterIt) {
  EXPECT_THAT(
      summary_of("launch fault try-sync signal=6"),
      AllOf(HasSubstr("running kernel was fault"), HasSubstr("reported by cudaDeviceSynchronize")));
}

TEST_F(Deaths, AQuietRunStillSaysWhy) {
  EXPECT_THAT(summary_of("launch fault try-sync exit=1", "-q"), HasSubstr("illegal address"));
}

TEST_F(Deaths, ASetterThatFailsIsListedThoughItIsNotTraced) {
  for (const std::string options : {"", "--all-calls"}) {
    record("launch repeat=100 [ device=0 ] try-device=99 sync", "-fo report1 " + options);
    EXPECT_EQ(stats("failed_call_sum", {"Name", "Error", "Count"}),
              "cudaSetDevice|cudaErrorInvalidDevice|1");
    EXPECT_EQ(query("SELECT count(*) > 100 FROM calls"), options.empty() ? "0" : "1");
  }
}

TEST_F(Deaths, TheSetterThatCreatesAContextHasItsTime) {
  if (!real()) GTEST_SKIP() << "No GPU. The fake creates a context in no time.";
  record("device=0 launch sync");
  EXPECT_THAT(stats("cuda_api_sum", {"Name"}), testing::StartsWith("cudaSetDevice"));
}

TEST_F(Deaths, AHangNamesItsKernelAndTheBlockedCall) {
  EXPECT_THAT(
      summary_of("launch sync spin=6000 launch thread=beside [ sleep=3000 signal=15 ] sync"),
      AllOf(HasSubstr("The kernel spin"), HasSubstr("was still running after"),
            HasSubstr("main thread had been in cudaDeviceSynchronize")));
}

TEST_F(Deaths, LaterWorkInAnotherStreamIsNotSaidToHang) {
  EXPECT_THAT(summary_of("launch sync stream spin=6000 stream launch sleep=3000 signal=15"),
              AllOf(HasSubstr("The kernel spin"), HasSubstr("later work in 1 other stream")));
}

TEST_F(Deaths, ASlowKernelThatEndsIsNoHang) {
  EXPECT_THAT(summary_of("spin=2500 sync sleep=400 signal=15"), Not(HasSubstr("No progress")));
  EXPECT_EQ(query("SELECT ended FROM stalls"), "1");
  EXPECT_EQ(query("SELECT count(*) FROM unfinished_calls"), "0");
}

TEST_F(Deaths, AProgramThatGoesOnLaunchingBesideALongKernelIsNotStalled) {
  EXPECT_THAT(
      summary_of("launch sync stream spin=6000 stream repeat=50 [ launch sleep=50 ] signal=15"),
      Not(HasSubstr("No progress")));
}

TEST_F(Deaths, ACallThatOutlastsItsWindowIsNotUnfinished) {
  record("launch sync push=w spin=1200 thread=beside [ sleep=700 profiler=off ] profiler=on sync",
         "--capture-range cudaProfilerApi");
  EXPECT_EQ(query("SELECT count(*) FROM unfinished_calls"), "0");
  EXPECT_EQ(query("SELECT count(*) FROM calls WHERE duration > 500e6"), "1");
}

}  // namespace
}  // namespace warpmeter::test

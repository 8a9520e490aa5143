// Runs in which the program or warpmeter ends abnormally. These tests run on the fakes, and again
// on a real GPU.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Endings : public OnAnyGpu {
 protected:
  static constexpr std::string_view work =
      "actor push=open repeat=1000 [ launch ] sync sleep=1000 ";

  void expect_all_work_kept(const CommandResult& run, int status, std::string_view ending) {
    EXPECT_EQ(run.status, status);
    EXPECT_THAT(run.err + run.out, HasSubstr(ending));
    EXPECT_EQ(query("SELECT count(duration) FROM kernels"), "1000");
    EXPECT_EQ(stats("nvtx_gpu_proj_sum", {"Range", "Total GPU Ops"}), ":open|1000");
    EXPECT_EQ(causes(), "killed-before-flush");
    EXPECT_THAT(listing(), testing::ElementsAre("report1.wmrep"));
  }

  static std::string run_then(std::string_view steps) {
    return "warpmeter run " + std::string(work) + std::string(steps);
  }
};

TEST_F(Endings, Sigkill) {
  expect_all_work_kept(shell(run_then("signal=9")), 137, "was ended by SIGKILL");
  EXPECT_EQ(query("SELECT exit_code, signal FROM run_ends"), "|9");
}

TEST_F(Endings, Crash) {
  expect_all_work_kept(shell(run_then("signal=11")), 139, "was ended by SIGSEGV");
}

TEST_F(Endings, AQuietRunReportsTheSameSignalsAsAShell) {
  EXPECT_THAT(shell("warpmeter run -q actor launch signal=11").err, HasSubstr("ended by SIGSEGV"));
  EXPECT_THAT(shell("warpmeter run -q actor launch signal=2").err, testing::Not(HasSubstr("SIG")));
}

TEST_F(Endings, UnderscoreExit) {
  expect_all_work_kept(shell(run_then("_exit=3")), 3, "exited with status 3");
}

TEST_F(Endings, CtrlC) {
  const CommandResult run = on_terminal("exec " + run_then("print=press-ctrl-c sleep=60000"), 200);
  expect_all_work_kept(run, 130, "was ended by SIGINT");
}

TEST_F(Endings, SigtermToWarpmeterReachesTheProgram) {
  const CommandResult run = shell("exec 3< <(exec " + run_then("print=ready sleep=60000") +
                                  "); read <&3; kill $!; wait $!");
  expect_all_work_kept(run, 143, "was ended by SIGTERM");
}

TEST_F(Endings, AHungKernelDoesNotHideTheWorkBeforeIt) {
  shell("warpmeter run actor spin=1 repeat=100 [ launch ] spin=4000 sleep=1200 signal=9");
  EXPECT_EQ(query("SELECT timing, count(*), count(duration) FROM kernels GROUP BY 1"),
            "0|101|101\n3|1|0");
  EXPECT_EQ(causes(), "killed-before-flush\nwork-unfinished");
}

TEST_F(Endings, ALongKernelIsRecordedOnce) {
  record("launch spin=900 launch sync");
  EXPECT_EQ(query("SELECT count(*), count(duration) FROM kernels"), "3|3");
  EXPECT_EQ(causes(), "");
}

// The activity buffers are read in place while the graph is queued behind the long kernel.
TEST_F(Endings, AGraphBehindALongKernelIsRecordedOnce) {
  record("launch sync stream spin=1500 graph-of-100=100 sync");
  EXPECT_EQ(query("SELECT count(*), count(duration), count(graph_node) FROM kernels"),
            "10002|10002|10000");
  EXPECT_EQ(causes(), "");
}

TEST_F(Endings, CapturesAreReadableAfterWarpmeterIsKilled) {
  shell("exec 3< <(exec " + run_then("print=ready sleep=300 launch sync") +
        "); read <&3; kill -9 $!; cat <&3");
  const CommandResult summary = shell("warpmeter summary warpmeter-captures-*");
  EXPECT_EQ(summary.status, 0);
  EXPECT_THAT(summary.out, HasSubstr("has no recorded exit"));
  EXPECT_THAT(summary.out, HasSubstr("1,001 launches"));
  EXPECT_THAT(shell("warpmeter summary warpmeter-captures-*/[0-9]*.wmcap").out,
              HasSubstr("1,001 launches"));
}

}  // namespace
}  // namespace warpmeter::test

// Reports that are taken while the program runs on. These tests run on the fakes, and again on a
// real GPU.

#include "support/long_job.h"

namespace warpmeter::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* span = "SELECT max(start) - min(start) FROM calls";

TEST_F(LongJob, EachCaptureHasItsOwnTime) {
  const CommandResult run = beside_server(
      "--on-demand",
      "warpmeter capture --duration 0.5 && warpmeter capture $run --duration 0.5 -o b -q");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("was recorded for"), HasSubstr("tiny"), HasSubstr("\nb.wmrep\n")));
  for (const Path report : {"capture1.wmrep", "b.wmrep"}) {
    expect_whole(report);
    EXPECT_LE(number(span, report), 500'000'000);
    EXPECT_EQ(query("SELECT opened FROM window_edges ORDER BY time", report), "1\n0");
    EXPECT_EQ(query("SELECT DISTINCT value FROM annotations JOIN strings ON id = text", report),
              "step");
    EXPECT_GT(number("SELECT count(stack) FROM calls", report), 0);
  }
  EXPECT_GT(number("SELECT min(start) FROM kernels", "b.wmrep"),
            number("SELECT max(start) FROM kernels", "capture1.wmrep"));
  EXPECT_EQ(read("log"), "");
  EXPECT_THAT(listing(), ElementsAre("b.wmrep", "capture1.wmrep", "end", "log", "ready", "status"));
}

TEST_F(LongJob, ACaptureHasAllTheProcesses) {
  write("both.sh", sformat("actor launch touch=first until=end [ launch sync sleep=5 ] &\n"
                           "until [ -e first ]; do sleep 0.05; done; actor {}; wait",
                           serving));
  beside("warpmeter run --on-demand bash both.sh", "warpmeter capture --duration 0.5");
  expect_whole("capture1.wmrep");
  EXPECT_EQ(query("SELECT count(DISTINCT process) FROM kernels JOIN streams ON id = stream",
                  "capture1.wmrep"),
            "2");
}

TEST_F(LongJob, AGraphFromBeforeTheCaptureIsSeen) {
  beside(
      "warpmeter run --on-demand actor graph-of-3=1 sync touch=ready until=end [ replay sync "
      "sleep=5 ]",
      "warpmeter capture --duration 0.5");
  expect_whole("capture1.wmrep");
  EXPECT_EQ(query("SELECT count(DISTINCT graph_node) FROM kernels", "capture1.wmrep"), "3");
}

TEST_F(LongJob, AProgramThatEndsDuringACaptureStillGivesIt) {
  const CommandResult run = beside_server("--on-demand",
                                          "(await compgen -G '*/*.wmseg' >/dev/null; sleep 0.3; "
                                          "touch end) & warpmeter capture --duration 1h");
  EXPECT_THAT(run.out, HasSubstr("exited with status 0"));
  expect_whole("capture1.wmrep");
}

TEST_F(LongJob, KeepLastGivesThatMuchAndKnowsOlderMemory) {
  const CommandResult run =
      beside(sformat("warpmeter run --keep-last 1s actor hold=8388608 {}", serving),
             "sleep 7; ls */*.wmseg | wc -l; warpmeter capture -q");
  EXPECT_LE(std::stoi(run.out), 6);
  for (const Path report : {"capture1.wmrep", "report1.wmrep"}) {
    expect_whole(report);
    EXPECT_LE(number(span, report), 1'000'000'000);
    EXPECT_GT(number("SELECT min(start) FROM calls", report), 5'000'000'000);
    EXPECT_EQ(query("SELECT bytes, stack > 0 FROM allocations WHERE memory = 2", report),
              "8388608|1");
  }
}

TEST_F(LongJob, AStallIsWrittenWhileTheProgramHangs) {
  beside("warpmeter run --on-stall 1s actor launch sync touch=ready spin=5000 sync",
         "await test -e report1-stall.wmrep && kill -0 $run");
  EXPECT_THAT(read("log"), AllOf(HasSubstr("has made no progress"), HasSubstr("The kernel spin")));
  EXPECT_EQ(read("status"), "0\n");
  EXPECT_EQ(query("SELECT count(*) - count(duration) FROM kernels"), "0");
}

TEST_F(LongJob, AHangThatOutlastsWhatIsKeptIsStillExplained) {
  const CommandResult run = beside(
      "warpmeter run --keep-last 1s actor launch sync touch=ready spin=14000 thread=beside [ "
      "until=end [ sleep=50 ] _exit=1 ] sync",
      "sleep 7; warpmeter capture");
  EXPECT_THAT(run.out, AllOf(HasSubstr("The kernel spin"), HasSubstr("cudaDeviceSynchronize")));
}

TEST_F(LongJob, AWorkersFaultIsWrittenThoughItsLauncherGoesOn) {
  write("launcher.sh",
        "touch ready; actor launch fault try-sync exit=1; until [ -e end ]; do sleep 0.1; done");
  beside("warpmeter run --keep-last 5s bash launcher.sh", "await grep -q Wrote log");
  EXPECT_THAT(read("log"),
              AllOf(HasSubstr("had a GPU fault"), HasSubstr("running kernel was fault"),
                    HasSubstr("report1-crash.wmrep")));
}

TEST_F(LongJob, AWindowThatHasEndedGivesItsReportThen) {
  const CommandResult run = beside(
      "warpmeter run -p w --capture-range-end stop actor push=w launch pop sync touch=ready "
      "until=end [ launch sync sleep=5 ] exit=3",
      "await grep -q Wrote log && cp report1.wmrep early.wmrep");
  EXPECT_EQ(run.status, 0);
  expect_whole("early.wmrep");
  EXPECT_EQ(query("SELECT count(*), (SELECT exit_code FROM run_ends) FROM kernels"), "1|3");
  EXPECT_EQ(shell("grep -c Wrote log").out, "1\n");
  EXPECT_THAT(listing(), Not(testing::Contains("report2.wmrep")));
}

TEST_F(LongJob, AProcessThatEndedInTheWindowDoesNotHoldTheReportBack) {
  write("both.sh",
        "actor profiler=on launch sync; actor profiler=on launch profiler=off sync touch=ready "
        "until=end [ sleep=5 ]");
  beside("warpmeter run --capture-range cudaProfilerApi bash both.sh",
         "await test -e report1.wmrep && cp report1.wmrep early.wmrep");
  EXPECT_EQ(query("SELECT count(*) FROM kernels", "early.wmrep"), "2");
}

TEST_F(LongJob, RepeatedWindowsAreAddedToTheEarlyReport) {
  beside(
      "warpmeter run -p w actor push=w launch pop sync touch=ready until=end [ sleep=5 ] push=w "
      "launch pop sync",
      "await test -e report1.wmrep && cp report1.wmrep early.wmrep");
  EXPECT_EQ(query("SELECT count(*) FROM kernels", "early.wmrep"), "1");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "2");
  EXPECT_THAT(read("log"), AllOf(HasSubstr("windows so far"), HasSubstr("exited with status 0")));
}

TEST_F(LongJob, EachWindowCanHaveItsOwnReport) {
  const CommandResult run = beside(
      "warpmeter run -p w --report-per-window actor hold=1048576 push=w spin=50 pop push=w launch "
      "launch pop sync "
      "touch=ready until=end [ sleep=5 ] push=w launch launch launch pop sync",
      "await test -e report1.2.wmrep");
  EXPECT_EQ(run.status, 0);
  for (const int window : {1, 2, 3}) {
    const Path report = sformat("report1.{}.wmrep", window);
    expect_whole(report);
    EXPECT_EQ(number("SELECT count(*) FROM kernels", report), window);
    EXPECT_EQ(query("SELECT bytes FROM allocations WHERE memory = 2", report), "1048576");
  }
}

// The sessions of the guides of vLLM and SGLang.
TEST_F(LongJob, NsysStopEndsAProfile) {
  const CommandResult run = beside(sformat("warpmeter nsys profile --trace-fork-before-exec=true "
                                           "--cuda-graph-trace=node -o s --duration 600 actor {}",
                                           serving),
                                   "sleep 0.5; warpmeter nsys sessions list | grep -w profile-$run "
                                   "&& warpmeter nsys stop --session=profile-$run && "
                                   "await eval '! kill -0 $run 2>/dev/null'");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr(" Collection "), HasSubstr("Generated:")));
  EXPECT_EQ(read("status"), "143\n");
  EXPECT_GT(number("SELECT count(duration) FROM kernels", "s.nsys-rep"), 0);
}

TEST_F(LongJob, NsysLaunchStartStopAndShutdown) {
  const CommandResult run = beside(
      sformat("warpmeter nsys launch --session-new=s$$ -t cuda,nvtx actor {}", serving),
      "nsys() { warpmeter nsys \"$@\" --session=s$$; }; "
      "nsys start -o a --stats=true && sleep 0.3 && nsys stop && nsys start -o b && nsys cancel && "
      "nsys start && sleep 0.3 && (cd / && nsys stop) && ! nsys stop && nsys shutdown && await "
      "eval '! kill "
      "-0 $run 2>/dev/null'");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("cuda_gpu_kern_sum"));
  EXPECT_THAT(run.err, HasSubstr("no collection has been started"));
  expect_whole("a.nsys-rep");
  expect_whole("report1.nsys-rep");
  EXPECT_THAT(listing(), ElementsAre("a.nsys-rep", "a.sqlite", "end", "log", "ready",
                                     "report1.nsys-rep", "status"));
  EXPECT_EQ(read("status"), "143\n");
}

TEST_F(LongJob, NsysRepeatsANumberOfRanges) {
  const CommandResult run = shell(
      "warpmeter nsys profile -c cudaProfilerApi --capture-range-end=repeat-shutdown:2 -o r actor "
      "repeat=3 [ profiler=on launch profiler=off sync ] sleep=60000");
  EXPECT_EQ(run.status, 143);
  EXPECT_THAT(listing(), ElementsAre("r.1.nsys-rep", "r.2.nsys-rep"));
  EXPECT_EQ(query("SELECT count(duration) FROM kernels", "r.2.nsys-rep"), "1");
}

}  // namespace
}  // namespace warpmeter::test

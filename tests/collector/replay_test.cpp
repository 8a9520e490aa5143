// Tests that replaying a launch, waiting for the GPU and allocating GPU memory do not harm the
// program. The fakes fail any test that waits for a GPU while a kernel is waiting for the program.

#include "support/counting.h"

namespace warpmeter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Replay : public Counting {
 protected:
  std::string rerun_problems() {
    return query("SELECT rerun_problem FROM counted_launches ORDER BY time");
  }
  std::string durations() {
    return columns_of("stats report1.wmrep --metrics duration", {"Value", "Source"});
  }
};

constexpr const char* ran_once = "first 1, last 1, 0 host writes lost\n";

TEST_F(Replay, OnlyTheBytesThatTheKernelWroteAreRestored) {
  EXPECT_EQ(count("--metrics duration -c all", "stores=1 $A $A $A sums").out,
            "first 3, last 3, 0 host writes lost\n");
  EXPECT_EQ(stats("kernel_roofline", {"Timed By"}), "rerun\nrerun\nrerun");
  EXPECT_EQ(query("SELECT (SELECT count(*) FROM kernels), (SELECT count(*) FROM copies), "
                  "(SELECT count(*) FROM memsets)"),
            "3|0|0");
}

TEST_F(Replay, AWriteToAnUnsavedAllocationPreventsReplay) {
  EXPECT_EQ(count("--metrics duration", "stores=2 $A sums").out, ran_once);
  EXPECT_EQ(durations(), "|missing");
  EXPECT_EQ(rerun_problems(), "it writes outside the GPU memory that its arguments point to");
}

TEST_F(Replay, WithReplayNoneOnlyLaterLaunchesGiveADuration) {
  EXPECT_EQ(count("--metrics duration --replay none", "stores=1 $A sums $B $B").out, ran_once);
  EXPECT_EQ(durations(), "|missing\n100|derived");
  EXPECT_EQ(query("SELECT count(*) FROM reruns"), "0");
}

TEST_F(Replay, ResultsAreCorrectIfTheInstrumentedOrReplayKernelsFails) {
  for (const auto& [failing, problem] :
       {std::pair{"instrumented", "it failed"}, {"restore", "restore its memory"}}) {
    variables["FAKE_FAILING"] = failing;
    EXPECT_EQ(count("-f -o report1 --metrics duration", "stores=1 $A sums").out, ran_once);
    EXPECT_THAT(query("SELECT problem, rerun_problem FROM counted_launches"), HasSubstr(problem));
  }
}

TEST_F(Replay, AFailedReplayFailsTheProgramsLaunch) {
  variables["FAKE_FAILING"] = "replay";
  EXPECT_EQ(count("--metrics duration", "stores=1 $A sums").out,
            "launch failed with 701\nfirst 0, last 0, 0 host writes lost\n");
}

TEST_F(Replay, WarpsAreTimedInAFurtherReplayThatTheTimelineDoesNotShow) {
  EXPECT_EQ(count("--metrics duration,sm_clock --counters software", "stores=1 $A sums").out,
            ran_once);
  EXPECT_EQ(values(), "100|derived\n1250000000|timed");
  EXPECT_EQ(query("SELECT (SELECT count(*) FROM kernels), (SELECT count(*) FROM reruns), (SELECT "
                  "count(*) FROM memsets)"),
            "1|1|0");
}

TEST_F(Replay, ResultsAreCorrectIfTheKernelWithResidencyProbesFails) {
  variables["FAKE_FAILING"] = "residency";
  EXPECT_EQ(count("--metrics duration,sm_imbalance", "stores=1 $A sums").out, ran_once);
  EXPECT_EQ(values(), "100|derived\n|missing");
  EXPECT_THAT(query("SELECT residency_problem FROM modelled_launches"),
              HasSubstr("replay it with residency probes"));
}

TEST_F(Replay, AFlushOfL2IsRecordedForTheModelAndHiddenFromTheTimeline) {
  for (const auto& [option, flushed] : {std::pair{"none", "0"}, {"all", "1"}}) {
    EXPECT_EQ(
        count(sformat("-f -o report1 --metrics all --cache-control {}", option), "stores=1 $A sums")
            .out,
        ran_once);
    EXPECT_EQ(query("SELECT l2_was_flushed FROM modelled_launches"), flushed);
    EXPECT_EQ(query("SELECT (SELECT count(*) FROM kernels), (SELECT count(*) FROM reruns)"), "1|1");
  }
}

TEST_F(Replay, ResultsAreCorrectIfTheFlushFails) {
  variables["FAKE_FAILING"] = "flush";
  EXPECT_EQ(count("--metrics all --cache-control all", "stores=1 $A sums").out, ran_once);
  EXPECT_EQ(query("SELECT l2_was_flushed FROM modelled_launches"), "0");
  EXPECT_THAT(rerun_problems(), HasSubstr("flush L2"));
}

TEST_F(Replay, AKernelThatWasLaunchedOnceHasItsCleanDurationInEveryTable) {
  const CommandResult run = count("--metrics all", "$A");
  EXPECT_EQ(stats("cuda_gpu_kern_sum", {"Total Time (ns)"}), "100");
  EXPECT_EQ(stats("gpu_work_trace", {"Duration (ns)", "Timing"}), "100|probed");
  EXPECT_THAT(run.err, testing::Not(HasSubstr("no duration")));
}

TEST_F(Replay, NothingWaitsForAKernelThatMayWaitForTheProgram) {
  count("--metrics all -c all", "stream=1 $SPIN stream=2 $A $RAISE $B");
  constexpr auto busy = "earlier work was still running, and might have been waiting for it";
  EXPECT_EQ(selected_launches(),
            sformat("spin_for_flag|1|\ntriad|1|{0}\nraise_flag|1|{0}\nstencil|1|", busy));
  EXPECT_THAT(rerun_problems(), testing::StartsWith("it can poll memory"));
}

TEST_F(Replay, ALaunchIsCountedIfAPollingKernelBeforeItEndsByItself) {
  variables["FAKE_SPIN_QUERIES"] = "5";
  count("--metrics all", "$SPIN $A");
  EXPECT_EQ(selected_launches(), "spin_for_flag|1|\ntriad|1|");
}

TEST_F(Replay, PollingKernelsThatHaveFinishedDoNotUseUpThePinnedMemory) {
  count("--metrics all -c all", "$(yes \"$SPIN $RAISE\" | head -40)");
  EXPECT_EQ(query("SELECT count(*) FROM counted_launches WHERE problem LIKE 'too many%'"), "0");
}

TEST_F(Replay, NothingWaitsForAnUnselectedPollingKernelOrAHostFunction) {
  for (const std::string blocker : {"$SPIN", "host-function"}) {
    count("-f -o report1 --metrics all -k triad -c all", blocker + " $A $RAISE $A");
    EXPECT_THAT(selected_launches(),
                testing::MatchesRegex("triad.1.earlier work [^\n]*\ntriad.1."));
  }
}

TEST_F(Replay, AStreamMayBeDestroyedAsSoonAsItsWorkFinishes) {
  count("--metrics basic", "stream=1 $A destroy-stream-when-done stream=2 $B");
  EXPECT_EQ(selected_launches(), "triad|1|\nstencil|1|");
}

TEST_F(Replay, ALaterLaunchIsSelectedIfTheGpuWasBusy) {
  count("--metrics basic -k triad", "$SPIN $A $RAISE $A");
  EXPECT_EQ(selected_launches(), "triad|1|");
  EXPECT_EQ(causes(), "");
}

TEST_F(Replay, WarpmetersMemoryIsFreedForTheProgramsAllocation) {
  EXPECT_EQ(count("--metrics all", "stores=1 note-free $A $B allocate-noted").out, "");
  EXPECT_EQ(selected_launches(), "triad|1|\nstencil|1|");
}

TEST_F(Replay, NoMemoryIsAllocatedOnANearlyFullGpu) {
  EXPECT_EQ(count("--metrics all", "leave-free=64 note-free $A allocate-noted").out, "");
  EXPECT_THAT(selected_launches(), HasSubstr("under 256 MiB free"));
}

TEST_F(Replay, AnAllocationThatFailsBecauseOfWarpmetersMemoryIsExplained) {
  EXPECT_EQ(count("--metrics basic -k spin", "note-free $SPIN allocate-noted $RAISE").out,
            "allocation failed\n");
  EXPECT_EQ(causes(), "memory-not-returned");
}

TEST_F(Replay, TheApplicationIsTimedInOneRunAndCountedInTheNext) {
  const CommandResult run =
      count("--metrics duration,inst_fp_32 --replay application", "stores=2 $A sums");
  EXPECT_EQ(run.out, std::string(ran_once) + ran_once);
  EXPECT_THAT(run.err, HasSubstr("run 2 of the program"));
  EXPECT_EQ(values(), "100|derived\n100|counted");
  EXPECT_EQ(listing(), (std::set<std::string>{"cache", "report1.wmrep"}));
}

TEST_F(Replay, EachRunOfTheApplicationReadsTheSameFile) {
  write("input", "line\n");
  EXPECT_EQ(shell("warpmeter run --metrics duration --replay application "
                  "sh -c 'cat; launcher $CUBIN $A' < input")
                .out,
            "line\nline\n");
}

TEST_F(Replay, AnApplicationThatFailsIsNotRunAgain) {
  const CommandResult run = shell(
      "warpmeter run --metrics duration --replay application "
      "sh -c 'launcher $CUBIN $A; echo ran; exit 3'");
  EXPECT_EQ(run.status, 3);
  EXPECT_EQ(run.out, "ran\n");
  EXPECT_THAT(run.err, HasSubstr("the program failed, so it is not run again"));
}

TEST_F(Replay, ALaunchThatTheFirstRunDidNotMakeIsOnlyCounted) {
  shell(
      "warpmeter run --metrics duration --replay application "
      "sh -c 'if [ -e ran ]; then B=blocks=2; fi; touch ran; "
      "launcher $CUBIN $B $A'");
  EXPECT_EQ(durations(), "|missing");
  EXPECT_EQ(rerun_problems(), "the program's first run had no matching launch");
}

// The collector's flusher thread saves the duration, which fails here because the folder is gone.
TEST_F(Replay, AFaultInTheFlusherIsReportedAndRecordingContinues) {
  variables["FAKE_KERNEL_MS"] = "1500";
  shell(
      "warpmeter run --metrics duration -k triad --replay application launcher $CUBIN $A "
      "'shell=rm -r $WARPMETER_RUN_REPLAY_DIRECTORY' sleep=2000 $B sleep=1500 'shell=kill -9 "
      "$PPID'");
  EXPECT_THAT(query("SELECT detail FROM notices WHERE cause = 'collector-failed'"),
              testing::StartsWith("cannot write"));
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "2");
}

class HardwarePasses : public Replay {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_COUNTERS();
    Replay::SetUp();
    variables["FAKE_PASSES"] = "3";
  }
};

TEST_F(HardwarePasses, ComeFromReplaysOfOneLaunch) {
  EXPECT_EQ(count("--metrics ipc", "stores=1 $A sums").out, ran_once);
  EXPECT_EQ(values(), "1.50|hardware");
  EXPECT_EQ(stats("gpu_work_trace", {"Timing", "Name"}), "probed|triad(Arrays)");
}

TEST_F(HardwarePasses, ComeFromLaterLaunchesWithoutReplayAndAreMarkedAsMixed) {
  count("--metrics ipc", "cublas=$A cublas=$A cublas=$A cublas=$A");
  EXPECT_EQ(values(), "1.50|hardware-mixed");
  EXPECT_EQ(stats("gpu_work_trace", {"Timing"}), "probed\nprobed\nprobed\nexact");
  count("-f -o report1 --metrics ipc,inst_fp_32 --replay none", "$A $A $A $A");
  EXPECT_EQ(values(), "1.50|hardware-mixed\n100|counted");
}

TEST_F(HardwarePasses, EachFollowsAFlushIfOneIsAskedFor) {
  constexpr auto options = "-f -o report1 --metrics ipc --cache-control all";
  count(options, "cublas=$A cublas=$A cublas=$A cublas=$A");
  EXPECT_EQ(values(), "1.50|hardware-mixed");
  EXPECT_EQ(stats("gpu_work_trace", {"Timing"}), "probed\nprobed\nprobed\nexact");
  variables["FAKE_FAILING"] = "flush";
  count(options, "cublas=$A");
  EXPECT_THAT(query("SELECT problem FROM measured_launches"), HasSubstr("flush L2"));
}

TEST_F(HardwarePasses, ASelectedLaunchMakesAPassForAnEarlierOneAndSaysSo) {
  count("--metrics ipc -c 3", "cublas=$A cublas=$A cublas=$A");
  constexpr auto lent = "an earlier launch of the same kernel and shape still needed passes";
  EXPECT_EQ(query("SELECT launches, problem FROM measured_launches ORDER BY time"),
            sformat("3|\n1|{0}\n1|{0}", lent));
}

TEST_F(HardwarePasses, AFailedInstrumentedLaunchFailsThePassesButNotTheProgram) {
  variables["FAKE_FAILING"] = "instrumented";
  EXPECT_EQ(count("--metrics ipc", "stores=1 $A sums").out, ran_once);
  EXPECT_THAT(query("SELECT problem FROM measured_launches"), testing::StartsWith("it failed"));
}

TEST_F(HardwarePasses, TooFewLaunchesLeaveMetricsMissingAndNameTheFix) {
  const CommandResult run = count("--metrics ipc", "cublas=$A");
  EXPECT_EQ(values(), "|missing");
  EXPECT_THAT(run.err, AllOf(HasSubstr("for the 3 passes"), HasSubstr("--replay application")));
}

TEST_F(HardwarePasses, AKernelWhoseWritesMayVaryIsReplayedOnlyOnce) {
  variables["ATOMICS"] = "_Z14global_atomics6Arrays";
  count("--metrics ipc", "$ATOMICS");
  EXPECT_THAT(query("SELECT problem FROM measured_launches"), HasSubstr("may depend on timing"));
}

TEST_F(HardwarePasses, ComeFromSeveralRunsUnderApplicationReplay) {
  const CommandResult run =
      count("--metrics ipc,inst_fp_32 --replay application", "stores=2 $A sums");
  EXPECT_EQ(std::ranges::count(run.out, '\n'), 4);
  EXPECT_EQ(values(), "1.50|hardware\n100|counted");
  EXPECT_THAT(shell("warpmeter ncu --replay-mode application --metrics "
                    "sm__cycles_active.sum launcher $CUBIN cublas=$A")
                  .out,
              HasSubstr("4242"));
}

}  // namespace
}  // namespace warpmeter::test

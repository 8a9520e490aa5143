// Each signal reaches the program as often as it does without warpmeter, however it was sent.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Signals : public WithFakes {
 protected:
  Signals() { variables["SIGNALS"] = in_repository("tests/run/signals.sh"); }

  // `name` is a case of signals.sh.
  std::string run_case(const std::string& name, const std::string& prefix,
                       const std::string& wrapper = "") {
    const CommandResult run =
        shell(sformat(R"(rm -f log keys; timeout 50 {} "$SIGNALS" {} {})", wrapper, name, prefix));
    EXPECT_EQ(run.status, 0) << run.err << read("log");
    return run.out;
  }

  void expect_with_and_without_warpmeter(const std::string& name, const std::string& expected) {
    EXPECT_EQ(run_case(name, ""), expected + "\n");
    EXPECT_EQ(run_case(name, "warpmeter run -q"), expected + "\n");
  }

  const std::string each_once =
      "1 2 3 4 5 6 7 8 10 11 12 13 14 15 16 17 18 20 21 22 23 24 25 26 27 28 29 30 31 34 35 63";
};

TEST_F(Signals, SentToWarpmeterAlone) {
  expect_with_and_without_warpmeter("alone", each_once);
  EXPECT_EQ(query("SELECT exit_code FROM run_ends"), "7");
}

TEST_F(Signals, SentToTheProcessGroup) { expect_with_and_without_warpmeter("group", each_once); }

TEST_F(Signals, SentToEachProcessInTurn) {
  expect_with_and_without_warpmeter("each", each_once);
  expect_with_and_without_warpmeter("each-backwards", each_once);
}

TEST_F(Signals, SentByAPatternThatMatchesBothCommandLines) {
  expect_with_and_without_warpmeter("pattern", each_once);
}

TEST_F(Signals, SentByWarpmetersName) { expect_with_and_without_warpmeter("by-name", "10"); }

TEST_F(Signals, SentToAProgramThatMadeItsOwnGroup) {
  expect_with_and_without_warpmeter("own-group", each_once);
  expect_with_and_without_warpmeter("own-group-each", each_once);
}

TEST_F(Signals, RealTimeSignalsQueueWithTheirValues) {
  expect_with_and_without_warpmeter("queued", "35=1 35=2 35=3 36=1 36=2 36=3 37 37 37");
}

// There is no comparison with the bare program here, because it is a matter of chance whether the
// two signals that timeout(1) sends are merged.
TEST_F(Signals, SentByTimeout) {
  for (int round = 0; round < 20; ++round)
    ASSERT_EQ(run_case("timeout", "warpmeter run -q"), "15 18\n");
}

TEST_F(Signals, SentBySlurm) {
  variables["PATH"] += ":/usr/sbin";
  if (shell("type munged slurmctld slurmd srun").status != 0)
    GTEST_SKIP() << "Slurm is not installed.";
  variables["WITH_SLURM"] = in_repository("tests/run/with-slurm");
  for (const std::string tracking : {"pgid", "linuxproc"}) {
    variables["PROCTRACK"] = tracking;
    EXPECT_EQ(run_case("slurm", "warpmeter run -q", R"("$WITH_SLURM")"), "10 15\n") << tracking;
  }
}

TEST_F(Signals, SentByTheTerminal) {
  expect_with_and_without_warpmeter("keys", "2 3 20 28");
  expect_with_and_without_warpmeter("hang-up", "1 18");
}

TEST_F(Signals, WarpmeterStopsAndContinuesWithTheProgram) {
  expect_with_and_without_warpmeter("stop", "TSTP TTIN STOP STOP KILL");
}

TEST_F(Signals, TheShellsJobControlWorks) {
  expect_with_and_without_warpmeter("job-control", "one stopped=148 two ended=0");
}

TEST_F(Signals, AProgramThatMakesItsOwnGroupKeepsTheTerminal) {
  expect_with_and_without_warpmeter("job-control-own-group", "one stopped=148 two ended=0");
}

TEST_F(Signals, TheSamplerOutlivesSignalsToTheWholeJob) {
  EXPECT_EQ(run_case("each", "warpmeter run -q --gpu-metrics"), each_once + "\n");
  EXPECT_THAT(causes(), testing::Not(HasSubstr("sampling-failed")));
  EXPECT_EQ(query("SELECT count(*) > 0 FROM samples"), "1");
}

TEST_F(Signals, IgnoredAndBlockedSignalsAreInherited) {
  const auto settings_under = [&](const std::string& prefix) {
    return shell("env --ignore-signal=HUP,CHLD,PIPE,TSTP --block-signal=USR1,TERM " + prefix +
                 " grep -E '^Sig(Blk|Ign)' /proc/self/status" + without_glibcs_signal)
        .out;
  };
  EXPECT_THAT(settings_under(""), HasSubstr("SigBlk:\t0000000000004200"));
  EXPECT_EQ(settings_under("warpmeter run"), settings_under(""));
}

}  // namespace
}  // namespace warpmeter::test

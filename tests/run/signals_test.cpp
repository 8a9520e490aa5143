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
  std::string outcome_of(const std::string& name, const std::string& prefix,
                         const std::string& wrapper = "") {
    const Outcome run =
        shell(sformat(R"(rm -f log keys; timeout 50 {} "$SIGNALS" {} {})", wrapper, name, prefix));
    EXPECT_EQ(run.status, 0) << run.err << read("log");
    return run.out;
  }

  void expect_as_bare(const std::string& name, const std::string& expected) {
    EXPECT_EQ(outcome_of(name, ""), expected + "\n");
    EXPECT_EQ(outcome_of(name, "warpmeter run -q"), expected + "\n");
  }

  const std::string each_once =
      "1 2 3 4 5 6 7 8 10 11 12 13 14 15 16 17 18 20 21 22 23 24 25 26 27 28 29 30 31 34 35 63";
};

TEST_F(Signals, SentToWarpmeterAlone) {
  expect_as_bare("alone", each_once);
  EXPECT_EQ(query("SELECT exit_code FROM run_ends"), "7");
}

TEST_F(Signals, SentToTheProcessGroup) { expect_as_bare("group", each_once); }

TEST_F(Signals, SentToEachProcessInTurn) {
  expect_as_bare("each", each_once);
  expect_as_bare("each-backwards", each_once);
}

TEST_F(Signals, SentByAPatternThatMatchesBothCommandLines) { expect_as_bare("pattern", each_once); }

TEST_F(Signals, SentByWarpmetersName) { expect_as_bare("by-name", "10"); }

TEST_F(Signals, SentToAProgramThatMadeItsOwnGroup) {
  expect_as_bare("own-group", each_once);
  expect_as_bare("own-group-each", each_once);
}

TEST_F(Signals, RealTimeOnesQueueWithTheirValues) {
  expect_as_bare("queued", "35=1 35=2 35=3 36=1 36=2 36=3 37 37 37");
}

// The bare program is no measure here: whether the two that `timeout` sends merge is up to chance.
TEST_F(Signals, SentByTimeout) {
  for (int round = 0; round < 20; ++round)
    ASSERT_EQ(outcome_of("timeout", "warpmeter run -q"), "15 18\n");
}

TEST_F(Signals, SentBySlurm) {
  variables["PATH"] += ":/usr/sbin";
  if (shell("type munged slurmctld slurmd srun").status != 0)
    GTEST_SKIP() << "Slurm is not installed.";
  variables["WITH_SLURM"] = in_repository("tests/run/with-slurm");
  for (const std::string tracking : {"pgid", "linuxproc"}) {
    variables["PROCTRACK"] = tracking;
    EXPECT_EQ(outcome_of("slurm", "warpmeter run -q", R"("$WITH_SLURM")"), "10 15\n") << tracking;
  }
}

TEST_F(Signals, SentByTheTerminal) {
  expect_as_bare("keys", "2 3 20 28");
  expect_as_bare("hang-up", "1 18");
}

TEST_F(Signals, WarpmeterStopsAndContinuesWithTheProgram) {
  expect_as_bare("stop", "TSTP TTIN STOP STOP KILL");
}

TEST_F(Signals, TheShellsJobControlWorks) {
  expect_as_bare("job-control", "one stopped=148 two ended=0");
}

TEST_F(Signals, AProgramThatMakesItsOwnGroupKeepsTheTerminal) {
  expect_as_bare("job-control-own-group", "one stopped=148 two ended=0");
}

TEST_F(Signals, TheSamplerOutlivesSignalsToTheWholeJob) {
  EXPECT_EQ(outcome_of("each", "warpmeter run -q --gpu-metrics"), each_once + "\n");
  EXPECT_THAT(causes(), testing::Not(HasSubstr("sampling-failed")));
  EXPECT_EQ(query("SELECT count(*) > 0 FROM samples"), "1");
}

TEST_F(Signals, IgnoredAndBlockedOnesAreInherited) {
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

// A program may rename or remove the folder of its report, or that of its captures.

#include "base/format.h"
#include "support/counting.h"

namespace warpmeter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Folders : public WithFakes {
 protected:
  // In the folder `work`, one process launches a kernel before `change`, and a second process
  // launches two after it.
  CommandResult run_around(const std::string& change, const std::string& options = "") {
    variables["TOP"] = at("");
    CommandResult run =
        shell(sformat("mkdir -p work/out; cd work; warpmeter run {} sh -c 'actor launch sync; {}; "
                      "actor launch launch sync; exit 3'",
                      options, change));
    EXPECT_EQ(run.status, 3) << run.err;
    return run;
  }

  void expect_only_complete_report(const std::string& name) {
    EXPECT_EQ(shell("find . -type f -o -name 'warpmeter-*'").out, "./" + name + "\n");
    EXPECT_EQ(query("SELECT count(*) FROM kernels", name), "3");
    EXPECT_EQ(query("SELECT exit_code FROM run_ends", name), "3");
    EXPECT_EQ(query("SELECT cause FROM notices", name), "");
  }

  void expect_moved_to(const CommandResult& run, const std::string& name) {
    expect_only_complete_report(name);
    EXPECT_THAT(run.err, HasSubstr(at(name).native()));
  }
};

TEST_F(Folders, TheProgramEmptiesItsFolder) {
  const CommandResult run = run_around("rm -rf ./*; actor init; ls -A", "-q");
  EXPECT_EQ(run.out + run.err, "");
  expect_only_complete_report("work/report1.wmrep");
}

TEST_F(Folders, TheProgramRenamesItsFolder) {
  expect_moved_to(run_around("mv $TOP/work $TOP/moved"), "moved/report1.wmrep");
  EXPECT_THAT(listing(), ElementsAre("moved"));
}

TEST_F(Folders, TheProgramRemovesItsFolder) {
  expect_moved_to(run_around("rm -r $TOP/work"), "report1.wmrep");
  EXPECT_THAT(listing(), ElementsAre("report1.wmrep"));
}

TEST_F(Folders, TheProgramRecreatesItsFolder) {
  run_around("rm -r $TOP/work; mkdir $TOP/work");
  expect_only_complete_report("work/report1.wmrep");
}

TEST_F(Folders, TheProgramRenamesTheOutputFolder) {
  expect_moved_to(run_around("mv out old", "-o out/a"), "work/old/a.wmrep");
}

TEST_F(Folders, TheProgramRotatesTheOutputFolder) {
  run_around("mv out old; mkdir out", "-o out/a");
  expect_only_complete_report("work/out/a.wmrep");
}

TEST_F(Folders, ForceReplacesNothingInAnotherFolder) {
  write("work/a.wmrep", "precious");
  EXPECT_THAT(run_around("rm -r out", "-f -o out/a").err, HasSubstr(at("work/a.2.wmrep").native()));
  EXPECT_EQ(read("work/a.wmrep"), "precious");
  EXPECT_EQ(query("SELECT count(*) FROM kernels", "work/a.2.wmrep"), "3");
}

TEST_F(Folders, AProcessKeepsRecordingAfterTheCapturesAreRemoved) {
  shell(
      "warpmeter run sh -c 'actor launch sync print=ready sleep=500 launch sync | "
      "{ read line; rm -r warpmeter-*; }'");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "2");
  EXPECT_EQ(causes(), "");
}

// The process requests the self-test's result through a file in the capture folder.
TEST_F(Counting, AProcessThatStartsAfterTheCapturesWereRemovedIsCounted) {
  shell(R"(warpmeter run --metrics basic sh -c 'rm -r warpmeter-*; launcher "$CUBIN" $A')");
  EXPECT_EQ(selected_launches(), "triad|1|");
}

// A limit on file sizes keeps the report from being written.
TEST_F(Folders, TheErrorSaysAccuratelyWhichCapturesRemain) {
  const auto errors_after = [&](const std::string& change) {
    return shell(sformat("rm -rf ./*; mkdir work; cd work; ulimit -Sf 300; warpmeter run sh -c "
                         "'ulimit -Sf unlimited; actor repeat=20000 [ launch ] sync; {}'",
                         change))
        .err;
  };
  EXPECT_THAT(errors_after("rm -r warpmeter-*"), HasSubstr("Nothing is kept"));
  const std::string partly = errors_after("rm warpmeter-*/[0-9]*.wmcap");
  EXPECT_THAT(partly, HasSubstr("Some captures were removed"));
  EXPECT_THAT(partly, Not(HasSubstr("What was recorded is kept")));
  const std::string renamed = errors_after("mv ../work ../moved");
  EXPECT_THAT(renamed, HasSubstr("What was recorded is kept"));
  EXPECT_THAT(renamed, HasSubstr(at("moved/warpmeter-captures-").native()));
}

}  // namespace
}  // namespace warpmeter::test

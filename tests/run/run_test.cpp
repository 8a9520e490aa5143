// `warpmeter run` as a supervisor: the program behaves as it does without warpmeter, and the report
// is written to the right place.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Running = WithFakes;

TEST_F(Running, TheProgramKeepsItsArgumentsStreamsAndStatus) {
  const CommandResult run = shell(
      R"(echo input | warpmeter run sh -c 'cat; printf "<%s>" "$@"; exit 7' sh -o -- '[a,b]' '' --help)");
  EXPECT_EQ(run.out, "input\n<-o><--><[a,b]><><--help>");
  EXPECT_EQ(run.status, 7);
}

TEST_F(Running, TheProgramInheritsNoDescriptorsOrSignalSettingsFromWarpmeter) {
  const std::string inspector =
      std::string("sh -c 'ls /proc/self/fd; exec grep -E ^Sig[BI] /proc/self/status'") +
      without_glibcs_signal;
  EXPECT_EQ(shell("warpmeter run " + inspector).out, shell(inspector).out);
}

TEST_F(Running, TwoDashesEndTheOptions) {
  write("-f", "echo ran \"$@\"");
  EXPECT_EQ(shell("chmod +x ./-f; PATH=.:$PATH warpmeter run -q -- -f -- x").out, "ran -- x\n");
}

TEST_F(Running, AProgramThatCannotStartGivesTheShellsStatus) {
  const CommandResult missing = shell("warpmeter run ./absent");
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("cannot run ./absent: No such file"));
  EXPECT_EQ(shell("warpmeter run /dev/null").status, 126);
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(Running, AUsageErrorStartsNothing) {
  for (const auto& [options, message] :
       Environment{{"--nonsense", "no option --nonsense"},
                   {"--delay soon", "--delay takes a time"},
                   {"--delay=-1", "--delay takes a time"},
                   {"--duration 0", "would record nothing"},
                   {"--capture-range nvtx", "needs the range's name"},
                   {"--capture-range x", "one of none, cudaProfilerApi"},
                   {"--cupti /absent", "no CUPTI at /absent"},
                   {"-o ''", "cannot be empty"},
                   {"-o out/", "does not name a file"},
                   {"-o a%z", "%z"},
                   {"-o a%q{NOT_SET}", "NOT_SET, which is not set"}}) {
    const CommandResult run = shell("warpmeter run " + options + " touch ran");
    EXPECT_EQ(run.status, 2) << options;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_EQ(shell("warpmeter run").status, 2);
  EXPECT_EQ(shell("warpmeter").status, 2);
  EXPECT_EQ(shell("warpmeter walk").status, 2);
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(Running, HelpAndVersionGoToStandardOutput) {
  EXPECT_THAT(shell("warpmeter --help").out, HasSubstr("stats"));
  EXPECT_THAT(shell("warpmeter run --help").out, HasSubstr("--capture-range"));
  EXPECT_THAT(shell("warpmeter stats -h").out, HasSubstr("nvtx_gpu_proj_sum"));
  EXPECT_EQ(shell("warpmeter --version").out, "warpmeter " WARPMETER_VERSION "\n");
}

TEST_F(Running, ReportsAreNumberedOrNamedByPattern) {
  shell(
      "warpmeter run true; warpmeter run true; RANK=3 warpmeter run -o 'r%q{RANK}-%h-100%%.wmrep' "
      "true");
  EXPECT_THAT(listing(),
              ElementsAre("r3-" + host_name() + "-100%.wmrep", "report1.wmrep", "report2.wmrep"));
  const CommandResult run = shell("warpmeter run -o %p sh -c 'printf $PPID'");
  EXPECT_TRUE(listing().contains(run.out + ".wmrep"));
}

TEST_F(Running, NothingIsOverwrittenUnlessForced) {
  write("mine.wmrep", "precious");
  const CommandResult refused = shell("warpmeter run -o mine touch ran");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("mine.wmrep exists: replace it with -f"));
  EXPECT_EQ(shell("warpmeter run -f -o mine ./absent").status, 127);
  EXPECT_THAT(listing(), ElementsAre("mine.wmrep"));
  EXPECT_EQ(read("mine.wmrep"), "precious");
  shell("warpmeter run -fo mine true");
  EXPECT_EQ(query("SELECT command FROM runs", "mine.wmrep"), "true");
}

TEST_F(Running, ANameTakenDuringTheRunIsLeftAlone) {
  const CommandResult run = shell("warpmeter run -q -o mine sh -c 'echo precious > mine.wmrep'");
  EXPECT_EQ(read("mine.wmrep"), "precious\n");
  EXPECT_THAT(run.err, HasSubstr("the report is mine.2.wmrep"));
  EXPECT_EQ(query("SELECT exit_code FROM run_ends", "mine.2.wmrep"), "0");
}

TEST_F(Running, RanksThatShareAFolderEachGetAReport) {
  shell("for rank in 1 2 3; do warpmeter run actor launch sleep=300 & done; wait");
  EXPECT_THAT(listing(), ElementsAre("report1.wmrep", "report2.wmrep", "report3.wmrep"));
  EXPECT_THAT(shell("warpmeter summary *.wmrep").out, HasSubstr("3 launches"));
}

TEST_F(Running, AnUnwritableOutputIsDetectedBeforeTheProgramStarts) {
  write("folder.wmrep/x", "");
  for (const std::string& name : {std::string("absent/out"), std::string("/proc/out"),
                                  std::string("folder"), std::string(300, 'x')}) {
    const CommandResult run = shell("warpmeter run -f -o " + name + " touch ran");
    EXPECT_EQ(run.status, 1) << name;
    EXPECT_THAT(run.err, HasSubstr(name + ".wmrep"));
  }
  EXPECT_THAT(listing(), ElementsAre("folder.wmrep"));
}

TEST_F(Running, TemporaryFilesArePrivate) {
  const CommandResult run = shell(
      "umask 0; warpmeter run sh -c 'actor init; stat -c %a warpmeter-* warpmeter-*/*.wmcap'");
  EXPECT_EQ(run.out, "700\n600\n600\n");
}

TEST_F(Running, OnlyTheListedVariablesAreKept) {
  variables["API_TOKEN"] = "s3cret-t0ken";
  variables["LOCAL_RANK"] = "5";
  record("launch sync");
  EXPECT_EQ(query("SELECT value FROM environment WHERE name = 'LOCAL_RANK'"), "5");
  EXPECT_THAT(read("report1.wmrep"), Not(HasSubstr("s3cret-t0ken")));
}

TEST_F(Running, QuietPrintsNothingWhenAllIsWell) { EXPECT_EQ(record("launch sync", "-q").err, ""); }

TEST_F(Running, AnotherInjectedToolIsNamed) {
  variables["CUDA_INJECTION64_PATH"] = "/opt/other.so";
  EXPECT_THAT(record("launch sync").err, HasSubstr("/opt/other.so"));
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "1");
}

// A limit on file sizes simulates a full disk.
TEST_F(Running, ACaptureThatCannotGrowKeepsItsBeginning) {
  const CommandResult run = shell(
      "warpmeter run sh -c 'ulimit -f 200; exec actor repeat=100 [ launch ] sync sleep=300 "
      "repeat=20000 [ launch ] sync print=done'");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, "done\n");
  EXPECT_THAT(causes(), HasSubstr("disk-full"));
  EXPECT_EQ(query("SELECT count(*) BETWEEN 100 AND 20000 FROM kernels"), "1");
}

TEST_F(Running, AReportThatCannotGrowLeavesTheCaptures) {
  const CommandResult run = shell(
      "ulimit -Sf 300; warpmeter run sh -c 'ulimit -Sf unlimited; "
      "exec actor repeat=20000 [ launch ] sync exit=4'");
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.err, HasSubstr("What was recorded is kept"));
  EXPECT_THAT(run.err, HasSubstr("20,000 launches"));
  EXPECT_THAT(listing(), ElementsAre(testing::StartsWith("warpmeter-captures-")));
  EXPECT_THAT(shell("warpmeter summary warpmeter-*").out, HasSubstr("20,000 launches"));
}

TEST_F(Running, AFullDiskIsDetectedBeforeTheProgramStarts) {
  const CommandResult run =
      shell("(ulimit -f 0; exec warpmeter run touch ran) 2>&1 | cat; exit $PIPESTATUS");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("File too large"));
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(Running, AnInstallationRunsFromAnyFolder) {
  variables["BUILD"] = built("");
  shell("mkdir 'a b'; cp -r \"$BUILD\"/{bin,lib} 'a b'; ln -s 'a b/bin/warpmeter' link");
  shell("./link run actor launch sync");
  EXPECT_THAT(shell("rm 'a b'/lib/warpmeter/*-collector.so; ./link run true").err,
              HasSubstr("libwarpmeter-collector.so is missing"));
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "1");
}

}  // namespace
}  // namespace warpmeter::test

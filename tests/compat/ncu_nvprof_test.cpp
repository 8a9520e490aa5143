// warpmeter ncu and warpmeter nvprof, and public projects' command lines for them and for nsys.

#include "base/perl_regex.h"
#include "base/text.h"
#include "support/counting.h"

namespace warpmeter::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Emulation : public Counting {
 protected:
  CommandResult launch(const std::string& tool, const std::string& actions) {
    CommandResult run =
        shell(sformat("TMPDIR=$PWD warpmeter {} launcher \"$CUBIN\" {}", tool, actions));
    EXPECT_EQ(run.status, 0) << run.err;
    return run;
  }

  // Returns the kernel and grid size of each launch that ncu selects with these flags.
  std::string selected_launches(const std::string& flags, const std::string& actions) {
    write("out", launch("ncu --csv --metrics launch__grid_size " + flags, actions).out);
    return shell(R"(grep '^"[0-9]' out | cut -d'"' -f10,30 | tr '"\n' ': ')").out;
  }

  std::string public_lines_of(const std::string& tool) {
    variables["APP"] = "actor upload=64 profiler=on push=step launch sync pop profiler=off";
    variables["KERNEL"] = "triad";
    variables["KERNELS"] = sformat("launcher {} profiler=on push=step {} pop profiler=off",
                                   variables["CUBIN"], variables["A"]);
    return shell(shell_join(
                     std::vector<std::string>{in_repository("tests/compat/command_lines"), tool}))
        .out;
  }
};

using Ncu = Emulation;
using Nvprof = Emulation;

TEST_F(Emulation, PublicLinesForNsys) { EXPECT_EQ(public_lines_of("nsys"), "19 work\n"); }
TEST_F(Emulation, PublicLinesForNcu) { EXPECT_EQ(public_lines_of("ncu"), "13 work\n"); }
TEST_F(Emulation, PublicLinesForNvprof) { EXPECT_EQ(public_lines_of("nvprof"), "13 work\n"); }

TEST_F(Ncu, NamedMetricsAreFormattedAsInNcuAndNoFileIsLeft) {
  SKIP_WITHOUT_COUNTERS();
  const CommandResult run = launch("ncu --metrics smsp__inst_executed,dram__bytes_read.sum", "$A");
  EXPECT_THAT(run.out, testing::EndsWith(R"(] launcher@127.0.0.1
  triad(Arrays) (1, 1, 1)x(100, 1, 1), Context 0, Stream 0, Device 0, CC 9.0
    Section: Command line profiler metrics
    ----------------------- ----------- ------------
    Metric Name             Metric Unit Metric Value
    ----------------------- ----------- ------------
    dram__bytes_read.sum          Mbyte            3
    smsp__inst_executed.sum        inst           68
    ----------------------- ----------- ------------

)"));
  EXPECT_THAT(listing(), testing::ElementsAre("cache"));
}

TEST_F(Ncu, FallsBackToProbesWhenAnotherProcessHoldsTheCounters) {
  SKIP_WITHOUT_COUNTERS();
  EXPECT_THAT(launch("ncu", "$A").out, ContainsRegex("Duration +us +2.50\n"));
  variables["FAKE_COUNTERS"] = "26";
  const CommandResult run = launch("ncu", "$A");
  EXPECT_THAT(run.err, HasSubstr("another process holds"));
  for (const char* row : {"Duration +ns +100\n", "Achieved Occupancy +% +[0-9.]+\n",
                          "Theoretical Occupancy +% +100\n", "Warp Instructions +inst +68\n",
                          "\n    INF   The grid has only 1 block"})
    EXPECT_THAT(run.out, ContainsRegex(row));
}

TEST_F(Ncu, BothKindsOfCsvReadBack) {
  SKIP_WITHOUT_COUNTERS();
  for (const char* page : {"details", "raw"}) {
    write("out.csv",
          launch(sformat("ncu --csv --page {} --metrics inst_fp_32,dram__bytes_read.sum", page),
                 "$A blocks=2 $B")
              .out);
    EXPECT_EQ(
        stats("kernel_metrics", {"Kernel", "Value"}, "out.csv"),
        "triad(Arrays)|3000000\ntriad(Arrays)|100\nstencil(Arrays)|3000000\nstencil(Arrays)|200");
  }
}

TEST_F(Ncu, LaunchesAreSelectedByNcusRules) {
  const std::string actions =
      "$A blocks=2 push=a $A pop blocks=3 profiler=on $B profiler=off push=b $A pop";
  EXPECT_EQ(selected_launches("", "$A $A"), "triad(Arrays):1 triad(Arrays):1 ");
  EXPECT_EQ(selected_launches("-k tri", actions), "");
  EXPECT_EQ(selected_launches("-k regex:Arrays", actions), "");
  EXPECT_EQ(
      selected_launches("-k 'regex:\\d(?:Arrays)' --kernel-name-base mangled -s2 -c 1", actions),
      "stencil(Arrays):3 ");
  EXPECT_EQ(selected_launches("--kernel-id ::triad:2 --print-kernel-base function", actions),
            "triad:2 ");
  EXPECT_EQ(selected_launches("--nvtx --nvtx-include a/ --nvtx-include '[b]'", actions),
            "triad(Arrays):2 triad(Arrays):3 ");
  EXPECT_EQ(selected_launches("--profile-from-start no", actions), "stencil(Arrays):3 ");
}

TEST_F(Emulation, PerlPatternsSelectKernels) {
  if (!PerlRegex::is_available()) GTEST_SKIP() << "Built without PCRE2.";
  EXPECT_EQ(selected_launches("-k 'regex:^(?!triad)'", "$A $B"), "stencil(Arrays):1 ");
  EXPECT_EQ(selected_launches("--kernel-id '::regex:(?i)TRIAD:1'", "$B $A"), "triad(Arrays):1 ");
  // The group that does not capture must not be counted by the back reference.
  EXPECT_EQ(
      selected_launches(R"(--kernel-name-base mangled -k 'regex:(?=\d)(?:6A)(r)\1ays' -c 1)", "$A"),
      "triad(Arrays):1 ");
  EXPECT_EQ(selected_launches(R"(-k 'regex:(?#)\Atri\D+\z')", "$A $B"), "triad(Arrays):1 ");
  EXPECT_THAT(launch(R"(ncu -k 'regex:^\D+$')", "$A").err, HasSubstr("\\D has its POSIX meaning"));
  EXPECT_THAT(launch("nvprof -m inst_fp_32 --kernels '(?<=s)ten'", "$A $B").err,
              testing::AllOf(HasSubstr("Kernel: stencil"), Not(HasSubstr("Kernel: triad"))));
}

TEST_F(Emulation, PerlPatternsThatCostTooMuchSelectNothingAndSaySo) {
  if (!PerlRegex::is_available()) GTEST_SKIP() << "Built without PCRE2.";
  const CommandResult run =
      count("--metrics inst_fp_32 -k '^stencil|(?=_Z5)(?:.?|.?|.?){40}(?!)'", "$A $B");
  EXPECT_THAT(run.err, HasSubstr("too costly to match against '_Z5triad6Arrays'"));
  EXPECT_EQ(Counting::selected_launches(), "stencil|1|");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "2");
}

TEST_F(Ncu, ALinkWithItsOldNameWorks) {
  const CommandResult run = shell(R"sh(ln -s "$(type -P warpmeter)" nv-nsight-cu-cli
    ./nv-nsight-cu-cli --metrics inst_fp_32 launcher "$CUBIN" $A)sh");
  EXPECT_THAT(run.out, ContainsRegex("inst_fp_32 +inst +100\n"));
}

TEST_F(Ncu, AnUnsetVariableInTheReportsNameIsAnErrorAsInNcu) {
  EXPECT_EQ(shell("warpmeter ncu -o 'a%q{NOT_SET}' touch started").status, 2);
  EXPECT_FALSE(listing().contains("started"));
}

TEST_F(Ncu, CachesAreFlushedByDefaultAsInNcu) {
  for (const auto& [option, flushed] : {std::pair{"", "1"}, {"--cache-control none", "0"}}) {
    launch(sformat("ncu --counters software -fo a {}", option), "$A");
    EXPECT_EQ(query("SELECT l2_was_flushed FROM modelled_launches", "a.ncu-rep"), flushed);
  }
}

TEST_F(Ncu, AnImportedReportPrintsTheSameAsItsRun) {
  const std::string direct = launch("ncu --section Occupancy -o a --page details", "$A").out;
  const std::string imported = shell("warpmeter ncu -i a.ncu-rep").out;
  EXPECT_THAT(imported, HasSubstr("Section: Occupancy"));
  EXPECT_THAT(direct, HasSubstr(imported + "==PROF== Report: "));
  EXPECT_EQ(shell("warpmeter ncu -i a.ncu-rep --log-file a.ncu-rep").status, 2);
  EXPECT_EQ(shell("warpmeter ncu --section Nonsense true").status, 2);
}

TEST_F(Ncu, TwoImportedMetricsWithOneLabelKeepTheirOwnValues) {
  write(
      "ncu.csv",
      R"csv("ID","Process ID","Process Name","Host Name","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","1","app","h","k()","GPU Speed Of Light Throughput","Memory Throughput","%","88.18"
"0","1","app","h","k()","Memory Workload Analysis","Memory Throughput","byte/s","4,240,000,000,000"
)csv");
  EXPECT_THAT(shell("warpmeter ncu -i ncu.csv").out,
              ContainsRegex("Throughput +% +88.18\n +Memory Throughput +Tbyte/s +4.24\n"));
}

TEST_F(Ncu, ASummaryGivesTheMinimumMaximumAndMean) {
  variables["FAKE_COUNTERS"] = "26";
  EXPECT_THAT(
      launch("ncu --metrics inst_fp_32 --print-summary per-kernel", "$A $B $A").out,
      ContainsRegex("triad[^\n]*Invocations 2\n.*inst_fp_32 +inst +100.00 +100.00 +100.00\n"));
}

TEST_F(Nvprof, MetricsAreGivenForEveryLaunchOfEachKernel) {
  const CommandResult run =
      launch("nvprof --metrics inst_fp_32,branch_efficiency,ldst_issued", "$A blocks=4 $A");
  EXPECT_THAT(run.err, HasSubstr("ignoring ldst_issued"));
  EXPECT_THAT(run.err, testing::EndsWith(R"text(== Metric result:
Invocations                               Metric Name                        Metric Description         Min         Max         Avg
Device "Fake GPU (0)"
    Kernel: triad(Arrays)
          2                                inst_fp_32                   FP Instructions(Single)         100         400         250
          2                         branch_efficiency                         Branch Efficiency   <INVALID>   <INVALID>   <INVALID>
)text"));
  EXPECT_THAT(
      launch("nvprof -m inst_fp_32 --kernels ::sten:2 --csv --print-gpu-trace --log-file %1",
             "$B blocks=2 $B $A")
          .out,
      ContainsRegex(",\"inst_fp_32\"\n,*\n[^\n]*\"stencil.Arrays.\",[0-9]+,1000\n$"));
  const CommandResult typo = shell("warpmeter nvprof -m inst_fp32 true");
  EXPECT_EQ(typo.status, 2);
  EXPECT_THAT(typo.err, HasSubstr("the nearest is inst_fp_32"));
}

TEST_F(Nvprof, AnUnknownMetricGetsASuggestionThatWorks) {
  for (const auto& [typed, meant] : {std::pair{"flops_dp", "flop_count_dp"},
                                     {"flops_sp_special", "flop_count_sp_special"},
                                     {"flops_sp_fma", "flop_count_sp_fma"},
                                     {"dram_read_thruput", "dram_read_throughput"}}) {
    EXPECT_THAT(shell(sformat("warpmeter nvprof --metrics {} true", typed)).err,
                HasSubstr(sformat("the nearest is {}.", meant)));
    EXPECT_EQ(shell(sformat("warpmeter nvprof --metrics {} true", meant)).status, 0);
  }
  EXPECT_THAT(shell("warpmeter run --metrics flops_dp true").err,
              HasSubstr("the nearest is flop_count_dp,"));
  EXPECT_THAT(launch("nvprof -m inst_fp_32,nc_l2_read_transactions,stall_imc", "$A").err,
              HasSubstr("ignoring nc_l2_read_transactions, stall_imc"));
}

TEST_F(Nvprof, TensorUtilizationIsALevelFromTheCountersOrTheModel) {
  SKIP_WITHOUT_COUNTERS();
  const std::string tool = "nvprof -m tensor_precision_fu_utilization";
  EXPECT_THAT(launch(tool, "$A").err, testing::EndsWith("High (8)    High (8)    High (8)\n"));
  variables["FAKE_COUNTERS"] = "26";
  EXPECT_THAT(launch(tool, "$A").err, testing::EndsWith("Idle (0)    Idle (0)    Idle (0)\n"));
}

TEST_F(Nvprof, TheSummaryAndTheTraceAreFormattedAsInNvprof) {
  const std::string file = in_repository("tests/fixtures/foreign/nvprof_trace.csv");
  const auto print = [&](const std::string& flags) {
    return shell(sformat("warpmeter nvprof -i {} {}", shell_quote(file), flags)).err;
  };
  EXPECT_EQ(print(""), R"(======== Profiling result:
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
 GPU activities:   64.01%  1.2505ms         1  1.2505ms  1.2505ms  1.2505ms  scale(float *, int)
                   35.83%  700.00us         1  700.00us  700.00us  700.00us  [CUDA memcpy HtoD]
                    0.17%  3.2500us         1  3.2500us  3.2500us  3.2500us  sum(float *)
)");
  EXPECT_THAT(print("-u s"), HasSubstr("    64.01  1.25e-03         1  1.25e-03"));
  EXPECT_THAT(print("--print-gpu-trace"), HasSubstr("\n101.00ms  1.2505ms           (4096 1 1)     "
                                                    "  (256 1 1)        16  1.0000KB        0B"));
  write("again.csv", print("--print-gpu-trace --csv"));
  const std::vector<std::string> columns{"Start (ns)", "Duration (ns)", "GrdX", "Bytes (MB)",
                                         "Name"};
  EXPECT_EQ(stats("cuda_gpu_trace", columns, "again.csv"), stats("cuda_gpu_trace", columns, file));
}

TEST_F(Nvprof, TheProgramKeepsItsOutputAndStatusAndItsReportOpens) {
  const CommandResult run =
      shell("warpmeter nvprof -o a.nvvp --log-file log actor launch sync print=hi exit=4");
  EXPECT_EQ(run.status, 4);
  EXPECT_EQ(run.out, "hi\n");
  EXPECT_THAT(read("log"),
              ContainsRegex("^==[0-9]+== NVPROF is profiling process.*result file: .*a.nvvp\n$"));
  EXPECT_THAT(shell("warpmeter nvprof -i a.nvvp --demangling off").err,
              HasSubstr("  _ZN5actor4tinyILi7EEEvPi\n"));
}

}  // namespace
}  // namespace warpmeter::test

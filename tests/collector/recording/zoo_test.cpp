// Counting, on a real GPU. The zoo's programs are built by the target zoo_programs.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Zoo : public OnAnyGpu {
 protected:
  void SetUp() override {
    if (!real()) GTEST_SKIP() << "The stand-ins run no code.";
    OnAnyGpu::SetUp();
    variables["ZOO"] = built("tests/zoo/bin");
    if (!IsSkipped() && !std::filesystem::exists(built("tests/zoo/bin/zoo"))) {
      GTEST_SKIP() << "Build the target zoo_programs.";
    }
  }

  // Runs it bare and counted, and expects the same output.
  void count(const std::string& command, const std::string& options = "--metrics all") {
    const Outcome bare = shell("\"$ZOO\"/" + command);
    const Outcome counted =
        shell(sformat("timeout 60 warpmeter run {} \"$ZOO\"/{}", options, command));
    ASSERT_EQ(bare.status, 0) << bare.err;
    EXPECT_EQ(counted.status, 0) << counted.err;
    EXPECT_EQ(counted.out, bare.out);
  }

  std::string kernels_where(const std::string& condition) {
    return query(
        "SELECT DISTINCT value FROM counted_launches JOIN shapes ON shapes.id = shape "
        "JOIN strings ON strings.id = base_name WHERE " +
        condition + " ORDER BY 1");
  }
};

struct Build {
  std::string program;
  bool borrow = false;
  std::string take_addresses;
  std::string metrics = "all";
};

std::ostream& operator<<(std::ostream& out, const Build& build) {
  return out << build.program << (build.borrow ? "-borrowing" : "") << "-" << build.metrics;
}

class EachZoo : public Zoo, public testing::WithParamInterface<Build> {};

TEST_P(EachZoo, GivesTheSameResultsAndIsCounted) {
  if (GetParam().borrow) variables["WARPMETER_ALWAYS_BORROW"] = "1";
  count(GetParam().program, "--metrics " + GetParam().metrics);
  // Another kernel waits for raise_flag.
  EXPECT_EQ(kernels_where("problem != '' AND problem NOT LIKE '%address of%'"),
            "in_allocating_graph\nraise_flag");
  EXPECT_EQ(kernels_where("problem LIKE '%address of%'"), GetParam().take_addresses);
  EXPECT_EQ(kernels_where("lower_bound"), "allocates\nprints");
  EXPECT_EQ(query("SELECT count(*) FROM counted_launches WHERE problem = ''"),
            query("SELECT count(probed_duration) FROM kernels"));
}

INSTANTIATE_TEST_SUITE_P(
    Builds, EachZoo,
    testing::Values(Build{"zoo", false, "", "basic"}, Build{"zoo", true, "", "basic"},
                    Build{"zoo", false, ""}, Build{"zoo", true, ""}, Build{"zoo-ptx", false, ""},
                    Build{"zoo-rdc", false, "function_pointers\nstore_pointer"},
                    Build{"zoo-G", false, "function_pointers\nstore_pointer"}));

TEST_F(Zoo, KnownWorkGivesKnownCounts) {
  count("zoo known_flops mma_half",
        "-k 'known|mma' --metrics flop_count_sp,flop_count_dp,flop_count_tensor,divergent_branch");
  EXPECT_EQ(stats("kernel_metrics", {"Value"}),
            sformat("{}\n{}\n0\n100\n0\n0\n{}\n0", 3000 * (10 + 20 + 2 * 30), 1000 * 2 * 40,
                    std::uint64_t{2048} * 8 * 100 * 2 * 16 * 16 * 16));
}

// Each thread of `scale` does one FFMA, and its blocks have 64.
TEST_F(Zoo, EveryLaunchFromGraphsAndThreadsIsCountedApart) {
  count("zoo captured_graph built_graph threads", "-k scale -c 100 --metrics inst_fp_32");
  EXPECT_EQ(query("SELECT count(*), sum(enabled_threads = 64 * grid_x) FROM opcode_counts "
                  "JOIN strings ON strings.id = opcode AND value = 'FFMA' "
                  "JOIN counted_launches c ON c.id = launch JOIN shapes ON shapes.id = shape"),
            "24|24");
}

TEST_F(Zoo, TheTimelineShowsOnlyWhatTheProgramDid) {
  const std::string program = "zoo captured_graph constant_variables device_variables cooperative";
  count(program);
  shell("warpmeter run \"$ZOO\"/" + program);
  for (const char* table : {"kernels", "copies", "memsets", "calls", "allocations", "syncs"}) {
    const std::string rows = sformat("SELECT count(*) FROM {}", table);
    EXPECT_EQ(query(rows), query(rows, "report2.wmrep")) << table;
  }
}

// Running global_atomics twice without undoing it would change its result.
TEST_F(Zoo, ALaunchIsRunAgainOnlyIfItCanBeUndone) {
  count("zoo global_atomics device_variables managed_variable clustered prints images",
        "--metrics duration");
  const auto fate = [&](const std::string& kernel) {
    return query(
        "SELECT duration > 0, rerun_problem FROM counted_launches JOIN shapes ON shapes.id = shape "
        "JOIN strings ON strings.id = base_name LEFT JOIN reruns USING (correlation) WHERE value = "
        "'" +
        kernel + "'");
  };
  EXPECT_EQ(fate("global_atomics"), "1|");
  EXPECT_EQ(fate("clustered"), "1|");
  EXPECT_THAT(fate("managed_variable"), testing::StartsWith("1|"));
  EXPECT_THAT(fate("prints"), testing::StartsWith("|it calls printf"));
  EXPECT_THAT(fate("images"), testing::StartsWith("|it may write through TMA or a surface"));
}

TEST_F(Zoo, HardwareMeasuresWhatCanBeReplayedAndHangsOnNothing) {
  for (const char* metrics : {"ipc", "ipc,inst_executed"}) {
    count("zoo global_atomics threads captured_graph cooperative dependent",
          sformat("-f -o report1 --metrics {}", metrics));
    EXPECT_THAT(stats("kernel_metrics", {"Kernel", "Metric", "Source"}),
                testing::AllOf(HasSubstr("global_atomics(Arrays)|ipc|hardware"),
                               HasSubstr("spin_for_flag(float volatile*)|ipc|missing")));
    EXPECT_EQ(causes(), "");
  }
}

TEST_F(Zoo, TheVerdictOnANaiveTransposeNamesItsLine) {
  const Outcome run =
      shell(sformat("warpmeter run --metrics all {}", built("examples/transpose").native()));
  EXPECT_EQ(run.status, 0) << run.out;
  EXPECT_THAT(stats("kernel_verdicts", {"Verdict"}),
              HasSubstr("Line 18 writes 32 sectors per request where 4 would be enough"));
  EXPECT_EQ(stats("kernel_roofline", {"Timed By", "Bytes At"}), "rerun|L1");
}

TEST_F(Zoo, TheSelfTestPasses) {
  EXPECT_THAT(shell("XDG_CACHE_HOME=$PWD warpmeter metrics --self-test").out,
              HasSubstr("the self-test passed"));
}

}  // namespace
}  // namespace warpmeter::test

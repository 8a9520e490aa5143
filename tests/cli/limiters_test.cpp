// What the commands say about reports that were recorded on a GPU. The expected figures are ncu's
// for the same programs.

#include "base/format.h"
#include "base/text.h"
#include "simulation/launch_traffic.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Limiters : public WithFakes {
 protected:
  void open(const std::string& fixture) {
    std::filesystem::copy_file(in_repository("tests/fixtures") / fixture, at("report1.wmrep"));
  }

  // Returns these columns of a report's rows for one kernel.
  std::string of(const std::string& kernel, const std::string& report, Words columns) {
    columns.insert(columns.begin(), "Kernel");
    const std::string table = stats(report, columns);
    Words rows;
    for (const std::string_view row : split(table, '\n')) {
      if (row.starts_with(kernel + "|") || row.starts_with(kernel + "("))
        rows.emplace_back(row.substr(row.find('|') + 1));
    }
    return join(rows, "\n");
  }

  std::string limiter(const std::string& kernel) {
    return of(kernel, "kernel_limiters", {"Limiter", "Pipe"});
  }
  std::string verdict(const std::string& kernel) {
    return of(kernel, "kernel_verdicts", {"Topic", "Saving (%)", "Verdict"});
  }
  double metric(const std::string& kernel, const std::string& name) {
    return std::stod(of(kernel, "kernel_metrics --metrics " + name, {"Value"}));
  }
};

TEST_F(Limiters, TheModelNamesWhatNcuDoes) {
  open("model-h100.wmrep");
  EXPECT_EQ(limiter("copy_vectorised"), "dram|");
  EXPECT_EQ(limiter("reread_l1"), "l1|");
  EXPECT_EQ(limiter("spmv_warp_per_row"), "l2|");
  EXPECT_EQ(limiter("scatter_random"), "latency|");
  EXPECT_NEAR(metric("saxpy_scalar", "dram_utilization"), 82, 5);
  EXPECT_NEAR(metric("saxpy_scalar", "l2_tex_hit_rate"), 34, 5);
  EXPECT_NEAR(metric("stencil_3d", "achieved_occupancy"), 93, 5);
  EXPECT_NEAR(metric("reread_l1", "l1_utilization"), 97, 5);
}

// ncu gave 1,152 sectors and 271 misses for the instruction caches of a kernel of 1,392 bytes.
TEST(CodeTraffic, IsThatOfAnH100) {
  const ModelledAccess flushed =
      simulation::code_traffic({.l2_was_flushed = true, .code_bytes = 1392});
  EXPECT_NEAR(static_cast<double>(flushed.l2_lookups), 1152, 200);
  EXPECT_NEAR(static_cast<double>(flushed.l2_misses) / static_cast<double>(flushed.l2_lookups),
              271.0 / 1152, 0.02);
  EXPECT_EQ(simulation::code_traffic({.code_bytes = 1392}).l2_misses, 0);
}

// ncu gave lts__t_sectors_op_membar as 42,720 for an empty kernel.
TEST(ClosingFence, IsThatOfAnH100AndIsNotAssumedOfOtherGpus) {
  ModelledLaunch launch{.architecture = 90, .sm_count = 132, .dram_bus_bits = 5120};
  EXPECT_NEAR(static_cast<double>(simulation::closing_fence_sectors(launch)), 42'720, 600);
  launch.architecture = 80;
  EXPECT_EQ(simulation::closing_fence_sectors(launch), 0);
}

TEST_F(Limiters, AVerdictLeadsWithTheLimiterAndProposesOnlyWhatRelievesIt) {
  open("model-h100.wmrep");
  EXPECT_THAT(verdict("transpose_naive"),
              AllOf(testing::StartsWith("limiter||Limited by L2: "),
                    HasSubstr("time||memory.cu:175 has the most time"),
                    testing::ContainsRegex(
                        "uncoalesced-access.[78][0-9.]+.memory.cu:175 writes 32 sectors")));
  EXPECT_THAT(verdict("transpose_conflicts"), HasSubstr("bank-conflicts|"));
  EXPECT_THAT(verdict("atomic_one_address"),
              AllOf(HasSubstr("atomic-contention|"), Not(HasSubstr("uncoalesced")),
                    Not(HasSubstr("the most time"))));
  // Its loads are scattered, but each waits for the one before, and no unit is busy.
  EXPECT_THAT(verdict("chase_pointers"),
              AllOf(HasSubstr("Limited by latency"), Not(HasSubstr("uncoalesced"))));
  EXPECT_THAT(verdict("bulk_copy_scale"), testing::StartsWith("limiter||Cannot tell"));
}

TEST_F(Limiters, AdviceHasTheVerdictsFaultsAndNeverSavesMoreThanAKernelTakes) {
  open("model-h100.wmrep");
  const std::string advice = shell("warpmeter advise report1.wmrep").out;
  EXPECT_THAT(advice, AllOf(HasSubstr("transpose_naive has uncoalesced"),
                            HasSubstr("atomic_one_address has atomics")));
  const std::string savings = columns_of("advise report1.wmrep", {"Rule", "Saving (ns)"});
  constexpr std::string_view rule = "atomic-contention|";
  EXPECT_LE(std::stod(savings.substr(savings.find(rule) + rule.size())),
            metric("atomic_one_address", "duration"));
}

TEST_F(Limiters, SourceLinesHaveTimesThatAddUp) {
  open("model-h100.wmrep");
  const std::string times = of("transpose_padded", "source --metrics inst_executed", {"Time (%)"});
  double total = 0;
  for (const std::string_view time : split(times, '\n')) total += std::stod(std::string(time));
  EXPECT_NEAR(total, 100, 0.2);
  EXPECT_THAT(shell("warpmeter stats report1.wmrep -r source").out,
              HasSubstr("waits for a barrier\n"));
}

TEST_F(Limiters, NcusDefaultSectionsHaveEveryValue) {
  open("model-h100.wmrep");
  const CommandResult page =
      shell("warpmeter ncu --import report1.wmrep --set basic | sed '/^  reread_l2/,$d'");
  EXPECT_THAT(page.out, AllOf(HasSubstr("L2 Cache Throughput"), HasSubstr("Achieved Occupancy"),
                              Not(HasSubstr("n/a"))))
      << page.err;
}

TEST_F(Limiters, AReportWithNoTraceGetsNoFalseVerdict) {
  open("format-1-counted.wmrep");
  EXPECT_EQ(limiter("table_lookup"), "compute|mufu");
  EXPECT_EQ(limiter("int_bound"), "compute|alu");
  EXPECT_EQ(limiter("sgemm_naive"), "l1|");
  EXPECT_EQ(limiter("sgemm_tiled"), "l1|");
  EXPECT_EQ(limiter("chase"), "latency|");
  EXPECT_EQ(limiter("aos_sum"), "unknown|");
  EXPECT_THAT(verdict("aos_sum"), Not(HasSubstr("uncoalesced")));
  EXPECT_THAT(verdict("atomic_hot"),
              AllOf(HasSubstr("atomic-contention"), Not(HasSubstr("uncoalesced"))));
  EXPECT_THAT(verdict("sgemm_naive"), Not(HasSubstr("DRAM")));
}

TEST_F(Limiters, HardwareCountersNameTheLimiterWhereAReportHasThem) {
  open("format-1-hardware.wmrep");
  EXPECT_EQ(of("aos_sum", "kernel_limiters", {"Limiter", "Source"}), "dram|hardware");
  EXPECT_THAT(verdict("aos_sum"), Not(HasSubstr("uncoalesced")));
  EXPECT_THAT(verdict("sfu_bound"),
              AllOf(HasSubstr("MUFU"), HasSubstr("special functions, shuffles")));
}

}  // namespace
}  // namespace warpmeter::test

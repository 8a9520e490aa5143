// Jobs of many ranks, under the real launchers where they are installed.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Job : public WithFakes {
 protected:
  // Rank 2 has three times the work.
  void expect_three_ranks(const std::string& launcher, const std::string& rank_variable) {
    write("rank.sh", sformat("exec actor spin=$(({} == 2 ? 30 : 10)) sync", rank_variable));
    const CommandResult job = shell(launcher + " warpmeter run -f -o job bash rank.sh");
    ASSERT_EQ(job.status, 0) << job.out << job.err;
    const std::string host = host_name();
    for (int rank = 0; rank < 3; ++rank) {
      EXPECT_THAT(listing(), testing::Contains(sformat("job-{}-rank{}.wmrep", host, rank)));
    }
    EXPECT_EQ(stats("rank_sum", {"Rank", "Kernels", "Straggler", "Host"}, "job-*.wmrep"),
              sformat("0|1|no|{0}\n1|1|no|{0}\n2|1|yes|{0}", host));
    EXPECT_THAT(shell("warpmeter summary job-*.wmrep").out,
                HasSubstr("Straggler: rank 2 on " + host));
    EXPECT_THAT(columns_of("advise job-*.wmrep", {"Rule"}), HasSubstr("straggler"));
  }
};

TEST_F(Job, UnderOpenMpi) {
  if (shell("type mpirun.openmpi").status != 0) GTEST_SKIP() << "Open MPI is not installed.";
  expect_three_ranks(
      "mpirun.openmpi --allow-run-as-root --oversubscribe --mca plm_rsh_agent '' -n 3",
      "OMPI_COMM_WORLD_RANK");
}

TEST_F(Job, UnderSlurm) {
  variables["PATH"] += ":/usr/sbin";
  if (shell("type munged slurmctld slurmd srun").status != 0)
    GTEST_SKIP() << "Slurm is not installed.";
  variables["WITH_SLURM"] = in_repository("tests/run/with-slurm");
  expect_three_ranks("\"$WITH_SLURM\" srun --overcommit -n 3", "SLURM_PROCID");
}

TEST_F(Job, WithTorchrunsVariables) {
  write("torchrun", "for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 \"$@\" & done; wait");
  expect_three_ranks("bash torchrun", "RANK");
  EXPECT_THAT(shell("warpmeter run bash torchrun bash rank.sh").err,
              HasSubstr("Straggler: rank 2"));
}

TEST_F(Job, ANameThatIsUniqueToTheRankGetsNoLabel) {
  shell(
      "export RANK=12 WORLD_SIZE=16; for name in a%r b%q{RANK} c_12_d; do warpmeter run -o $name "
      "true; done; "
      "RANK=0 WORLD_SIZE=1 warpmeter run -o alone true");
  EXPECT_THAT(listing(),
              testing::ElementsAre("a12.wmrep", "alone.wmrep", "b12.wmrep", "c_12_d.wmrep"));
}

}  // namespace
}  // namespace warpmeter::test

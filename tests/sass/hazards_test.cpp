// Checks the hazards found in the zoo's kernels, on each architecture, against what their source
// does.

#include "sass/hazards.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "model/names.h"
#include "sass/constants.h"
#include "sass/recursion.h"
#include "sass/toy.h"
#include "sass/zoo.h"

namespace warpmeter::test {
namespace {

using sass::Hazards;
using testing::IsSupersetOf;

class ZooHazards : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const sass::Bytes image = read_zoo_cubin(GetParam());
    if (image.empty()) GTEST_SKIP() << "The zoo was not built, because nvcc is missing.";
    const sass::Cubin cubin(image);
    is_before_volta = sass::architecture_of(cubin.sm()).is_before_volta();
    for (const std::string& kernel : kernels_of(cubin)) {
      const std::string name = base_name(demangle(kernel));
      const sass::Program program = sass::read_program(cubin, kernel, {});
      hazards[name] = find_hazards(program);
      const auto varies = [&](const sass::ProgramInstruction& instruction) {
        return is_nondeterministic(instruction, *program.architecture);
      };
      if (program.any_instruction(varies)) nondeterministic.insert(name);
      if (has_recursion(cubin, program)) recursive.insert(name);
      for (const std::uint32_t symbol : symbols_referenced_by(cubin, program)) {
        if (cubin.symbols()[symbol].name == "managed_count") use_managed_count.insert(name);
      }
    }
  }

  [[nodiscard]] std::set<std::string> kernels_with(bool Hazards::* hazard) const {
    std::set<std::string> names;
    for (const auto& [name, found] : hazards) {
      if (found.*hazard) names.insert(name);
    }
    return names;
  }

  bool is_before_volta = false;
  std::map<std::string, Hazards> hazards;
  std::set<std::string> nondeterministic;
  std::set<std::string> recursive;
  std::set<std::string> use_managed_count;
};

TEST_P(ZooHazards, PollingKernelsMayWaitButASingleAtomicDoesNot) {
  EXPECT_THAT(kernels_with(&Hazards::may_wait),
              IsSupersetOf({"spin_for_flag", "grid_spin", "barrier_spin"}));
  for (const char* kernel :
       {"triad", "raise_flag", "histogram", "tiled_sgemm", "asserts", "prints"})
    EXPECT_FALSE(hazards.at(kernel).may_wait) << kernel;
}

TEST_P(ZooHazards, BlocksMayWaitForEachOtherOnlyInALoopOrInUnknownCode) {
  EXPECT_THAT(kernels_with(&Hazards::blocks_may_wait), IsSupersetOf({"grid_spin", "barrier_spin"}));
  for (const char* kernel : {"triad", "raise_flag", "prints", "asserts"})
    EXPECT_FALSE(hazards.at(kernel).blocks_may_wait) << kernel;
}

TEST_P(ZooHazards, SynchronizationAndUntrackedWritesAreFound) {
  EXPECT_THAT(kernels_with(&Hazards::system_scope), IsSupersetOf({"raise_flag", "spin_for_flag"}));
  EXPECT_THAT(kernels_with(&Hazards::synchronizes), IsSupersetOf({"global_atomics", "histogram"}));
  EXPECT_THAT(kernels_with(&Hazards::untracked_writes), IsSupersetOf({"images"}));
  if (is_before_volta) return;  // nothing is replayed there
  EXPECT_THAT(nondeterministic, IsSupersetOf({"spin_for_flag"}));
  for (const char* kernel : {"triad", "transpose", "tiled_sgemm", "softmax"}) {
    const Hazards& found = hazards.at(kernel);
    EXPECT_FALSE(found.system_scope || found.synchronizes || found.untracked_writes ||
                 nondeterministic.contains(kernel))
        << kernel;
  }
}

TEST_P(ZooHazards, AVariableIsReferencedOnlyByTheKernelThatUsesIt) {
  EXPECT_THAT(use_managed_count, testing::ElementsAre("managed_variable"));
}

TEST_P(ZooHazards, OnlyARecursiveKernelHasRecursion) {
  EXPECT_THAT(recursive, testing::ElementsAre("recursion"));
}

INSTANTIATE_TEST_SUITE_P(Each, ZooHazards, each_architecture());

TEST(Hazards, ACallOfTheDriverLetsBlocksWaitOnlyIfItIsInALoop) {
  const auto blocks_may_wait = [](std::int64_t branch_bytes) {
    const sass::Instruction branch =
        sass::assemble::bra(sass::architecture_of(90), branch_bytes).only_if({0});
    const sass::Bytes image =
        toy_cubin(90, {sass::assemble::nop(), sass::assemble::call(), branch, exit_now()});
    return find_hazards(sass::read_program(sass::Cubin(image), toy_name, {})).blocks_may_wait;
  };
  EXPECT_TRUE(blocks_may_wait(-32));
  EXPECT_FALSE(blocks_may_wait(0));
}

}  // namespace
}  // namespace warpmeter::test

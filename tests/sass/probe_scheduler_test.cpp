// The checker shows that the probes' control codes are enough. These show that they are no more.

#include "sass/probe_scheduler.h"

#include <gmock/gmock.h>

#include "sass/assemble.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace sass::assemble;
using testing::ElementsAre;

constexpr Predicate tested{1};

class ProbeScheduler : public testing::Test {
 protected:
  void resolve(Code unresolved) {
    code_ = std::move(unresolved);
    code_.instructions.insert(code_.instructions.begin(), nop());
    for (Code::Jump& jump : code_.jumps) jump = {jump.from + 1, jump.to + 1};
    schedule_probes(code_, 0, architecture_, {.pairs = {10, 12, 14}, .scoreboard = 0});
    code_.instructions.erase(code_.instructions.begin());
  }

  [[nodiscard]] std::vector<unsigned> all(Field wanted) const {
    std::vector<unsigned> values;
    values.reserve(code_.instructions.size());
    for (const Instruction& bits : code_.instructions) values.push_back(bits.get(wanted));
    return values;
  }

  const Architecture& architecture_ = architecture_of(75);

 private:
  Code code_;
};

TEST_F(ProbeScheduler, IndependentInstructionsFillTheTimeUntilAResult) {
  resolve({{mov(10, 1), mov(11, 2), mov(12, 3), imad(13, 10, 5)}});
  EXPECT_THAT(all(field::stall), ElementsAre(1, 1, 4, 6));
}

TEST_F(ProbeScheduler, AGuardTakesLongerThanAnOperand) {
  resolve({{isetp(tested, 10, Compare::equal, 0),
            isetp(tested, 11, Compare::equal, 0, Combine::logical_or, tested),
            mov(12, 1).only_if(tested)}});
  EXPECT_THAT(all(field::stall), ElementsAre(6, 13, 6));
}

TEST_F(ProbeScheduler, OnlyTheFirstUseOfASlowResultWaits) {
  resolve({{match(10, 10), popc(11, 12), mov(13, 1), imad(14, 11, 1), imad(15, 10, 1)}});
  EXPECT_THAT(all(field::write_scoreboard), ElementsAre(0, 0, 7, 7, 7));
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 0, 1, 0));
}

TEST_F(ProbeScheduler, AStoresRegistersAreNotOverwrittenUntilItHasReadThem) {
  resolve({{red(architecture_, 10, 0, 12).set(field::read_scoreboard, 0), imad(14, 12, 1),
            mov(13, 0)}});
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 1));
}

TEST_F(ProbeScheduler, AWaitThatAJumpSkipsIsMadeAgain) {
  resolve({{popc(10, 12), bra(architecture_, 0).only_if(tested), imad(11, 10, 1), imad(14, 10, 1)},
           {{.from = 1, .to = 3}}});
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 1, 1));
}

TEST_F(ProbeScheduler, AnIndependentInstructionMovesIntoAStall) {
  resolve({{mov(10, 1), imad(11, 10, 5), mov(12, 2)}});
  EXPECT_THAT(all(field::destination), ElementsAre(10, 12, 11));
  EXPECT_THAT(all(field::stall), ElementsAre(1, 5, 6));
}

TEST_F(ProbeScheduler, NoWritePassesAnEarlierReadOrWrite) {
  resolve({{popc(10, 14), imad(11, 10, 5, 12), mov(12, 2), mov(11, 3)}});
  EXPECT_THAT(all(field::destination), ElementsAre(10, 11, 12, 11));
}

TEST_F(ProbeScheduler, NothingMovesAcrossAJumpOrItsTarget) {
  resolve({{popc(10, 14), imad(11, 10, 1), bra(architecture_, 0).only_if(tested), mov(12, 1),
            imad(13, 12, 1), mov(15, 1)},
           {{.from = 2, .to = 5}}});
  EXPECT_THAT(all(field::destination), ElementsAre(10, 11, testing::_, 12, 13, 15));
}

TEST_F(ProbeScheduler, AccessesToMemoryKeepTheirOrder) {
  resolve({{popc(10, 14), ldg(architecture_, 12, 10, 0, 4), ldg(architecture_, 13, 14, 0, 4)}});
  EXPECT_THAT(all(field::destination), ElementsAre(10, 12, 13));
}

}  // namespace
}  // namespace warpmeter::test

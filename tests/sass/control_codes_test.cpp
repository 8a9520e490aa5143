// The checker shows that the probes' control codes are enough. These show that they are no more.

#include "sass/control_codes.h"

#include <gmock/gmock.h>

#include "sass/assemble.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace sass::assemble;
using testing::ElementsAre;

constexpr Predicate predicate{1};

class ControlCodes : public testing::Test {
 protected:
  void resolve(Code unresolved) {
    code_ = std::move(unresolved);
    set_control_codes(code_, 0, {.pairs = {10, 12, 14}, .predicate = predicate, .scoreboard = 0});
  }

  [[nodiscard]] std::vector<unsigned> all(Field wanted) const {
    std::vector<unsigned> values;
    values.reserve(code_.instructions.size());
    for (const Instruction& bits : code_.instructions) values.push_back(bits.get(wanted));
    return values;
  }

  const Architecture& architecture_ = architecture_of(90);

 private:
  Code code_;
};

TEST_F(ControlCodes, IndependentInstructionsFillTheTimeUntilAResult) {
  resolve({{mov(10, 1), mov(11, 2), mov(12, 3), imad(13, 10, 5)}});
  EXPECT_THAT(all(field::stall), ElementsAre(1, 1, 4, 6));
}

TEST_F(ControlCodes, AGuardTakesLongerThanAnOperand) {
  resolve({{isetp(predicate, 10, Compare::equal, 0),
            isetp(predicate, 11, Compare::equal, 0, Combine::logical_or, predicate),
            mov(12, 1).only_if(predicate)}});
  EXPECT_THAT(all(field::stall), ElementsAre(6, 13, 6));
}

TEST_F(ControlCodes, OnlyTheFirstUseOfASlowResultWaits) {
  resolve({{match(10, 10), popc(11, 12), mov(13, 1), imad(14, 11, 1), imad(15, 10, 1)}});
  EXPECT_THAT(all(field::write_scoreboard), ElementsAre(0, 0, 7, 7, 7));
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 0, 1, 0));
}

TEST_F(ControlCodes, AStoresRegistersAreNotOverwrittenUntilItHasReadThem) {
  resolve({{red(architecture_, 10, 0, 12).set(field::read_scoreboard, 0), imad(14, 12, 1),
            mov(13, 0)}});
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 1));
}

TEST_F(ControlCodes, AWaitThatAJumpSkipsIsMadeAgain) {
  resolve(
      {{popc(10, 12), bra(architecture_, 0).only_if(predicate), imad(11, 10, 1), imad(14, 10, 1)},
       {{.from = 1, .to = 3}}});
  EXPECT_THAT(all(field::wait_mask), ElementsAre(0, 0, 1, 1));
}

}  // namespace
}  // namespace warpmeter::test

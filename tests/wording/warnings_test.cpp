// Tests how notices are grouped into warnings.

#include "wording/warnings.h"

#include <gmock/gmock.h>

#include "support/recording.h"

namespace warpmeter::test {
namespace {

std::vector<wording::Warning> warnings_for(std::string_view cause, int notices) {
  Recording recording;
  for (int number = 1; number <= notices; ++number)
    recording.writer.add(Notice{.cause = std::string(cause), .detail = std::to_string(number)});
  return wording::warnings_of(recording.profile());
}

TEST(Warnings, AKnownCauseHasItsSummaryAFewDetailsAndItsFix) {
  const doctor::Cause& cause = doctor::all_causes().front();
  const auto warnings = warnings_for(cause.id, 6);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_THAT(warnings[0].lines(),
              testing::ElementsAre(cause.summary, "1", "2", "3", "4",
                                   "The report's `notices` table has 2 more.", cause.fix));
}

TEST(Warnings, ACauseFromALaterVersionHasOnlyItsDetails) {
  const auto warnings = warnings_for("from-the-future", 1);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_THAT(warnings[0].lines(), testing::ElementsAre("1"));
}

}  // namespace
}  // namespace warpmeter::test

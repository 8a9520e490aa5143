// Sends SIGKILL at random moments, from before the first record until the report is being written.

#include <random>

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

class Kills : public WithFakes, public testing::WithParamInterface<int> {};

TEST_P(Kills, EveryFileLeftBehindCanBeRead) {
  constexpr std::array victims{"$program", "$supervisor", "$program $supervisor"};
  std::mt19937 random(GetParam());
  for (int round = 0; round < 25; ++round) {
    const std::string script = sformat(
        "rm -rf ./*; exec 3< <(exec warpmeter run -q bash -c 'echo $$; exec actor repeat=20 [ "
        "push=a repeat=200 [ launch ] graph-of-3=20 upload=64 pop sleep=8 ]' 2>&-); supervisor=$!; "
        "read program <&3; sleep {}e-3; kill -9 {} 2>&-; cat <&3; "
        "for file in *.wmrep warpmeter-captures-*; do [ ! -e $file ] || "
        "warpmeter stats $file --format csv --sql 'SELECT count(*) FROM kernels' || exit; done",
        random() % 260, victims.at(round % victims.size()));
    const CommandResult result = shell(script);
    EXPECT_EQ(result.status, 0) << script << result.err;
    EXPECT_THAT(result.out, testing::StartsWith("count(*)\n")) << script;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Kills, testing::Range(0, 4));

}  // namespace
}  // namespace warpmeter::test

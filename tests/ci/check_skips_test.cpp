// scripts/check-skips, by which CI fails if a test is skipped for any reason but the lack of a GPU.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

class CheckSkips : public WithFakes {
 protected:
  // Has CTest run a test that passes, and one that prints `reason` and has `properties`.
  CommandResult check(const std::string& reason, const std::string& properties) {
    write("CTestTestfile.cmake", sformat("add_test(passes echo \"No GPU.\")\n"
                                         "add_test(other echo \"SKIP {}\")\n"
                                         "set_tests_properties(other PROPERTIES {})\n",
                                         reason, properties));
    variables["CHECK"] = in_repository("scripts/check-skips");
    return shell(R"(ctest --output-junit results.xml && "$CHECK" results.xml)");
  }
};

TEST_F(CheckSkips, OnlyTheLackOfAGpuIsAnExcuse) {
  EXPECT_EQ(check("No GPU.", "SKIP_REGULAR_EXPRESSION SKIP").status, 0);
  const CommandResult refused = check("No tmux.", "SKIP_REGULAR_EXPRESSION SKIP");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr("No tmux."));
  EXPECT_EQ(check("", "DISABLED TRUE").status, 1);
}

}  // namespace
}  // namespace warpmeter::test

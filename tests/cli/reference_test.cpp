// The man page and the shells' completions.

#include "base/format.h"
#include "cli/command_table.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Reference : public WithFakes {
 protected:
  // What bash offers for the last of these words.
  std::string offered(const std::string& words) {
    return shell(
               sformat(
                   "source <(warpmeter completion bash); COMP_WORDS=(warpmeter {}); "
                   "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _warpmeter; echo -n ${{COMPREPLY[@]}}",
                   words))
        .out;
  }
};

TEST_F(Reference, BashCompletesCommandsOptionsAndValues) {
  EXPECT_EQ(offered("s"), "summary stats serve smi");
  EXPECT_EQ(offered("nsys st"), "stats status");
  EXPECT_EQ(offered("run --gpu"), "--gpu-metrics --gpu-metrics-frequency");
  EXPECT_EQ(offered("nsys stats --time"), "--timeunit");
  EXPECT_EQ(offered("run --counters h"), "hardware");
  EXPECT_EQ(offered("stats a.wmrep --format = j"), "json");
  EXPECT_EQ(offered("run --metrics basic,inst_fp_3"), "basic,inst_fp_32");
  EXPECT_EQ(offered("stats -r rank"), "rank_sum");
  EXPECT_EQ(offered("stats rep"), "");  // and so files
  EXPECT_EQ(shell("warpmeter completion csh").status, 2);
}

TEST_F(Reference, FishDoesToo) {
  if (shell("type fish").status != 0) GTEST_SKIP() << "No fish.";
  const Outcome outcome = shell(
      "HOME=$PWD fish -c 'warpmeter completion fish | source; for line in \"nsys pro\" \"run "
      "--counters h\" "
      "\"nsys stats --time\"; complete -C \"warpmeter $line\"; end' | cut -f1");
  EXPECT_EQ(outcome.out, "profile\nhardware\n--timeunit\n") << outcome.err;
}

TEST_F(Reference, TheManPageHasEveryCommandAndItsOptions) {
  const std::string page = shell("warpmeter man").out;
  for (const cli::Command& command : cli::all_commands())
    EXPECT_THAT(page, HasSubstr(sformat(".SS warpmeter {}", command.name)));
  EXPECT_THAT(page, HasSubstr(R"(\fB\-\-kill\fR \fISIGNAL\fR)"));
  if (shell("type groff").status != 0) GTEST_SKIP() << "No groff.";
  const Outcome set = shell("warpmeter man | groff -man -ww -Tascii -P-cbou");
  EXPECT_EQ(set.err, "");
  EXPECT_THAT(set.out, HasSubstr("warpmeter nsys profile [OPTIONS] PROGRAM [ARG...]"));
}

}  // namespace
}  // namespace warpmeter::test

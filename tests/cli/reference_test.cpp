// Tests the man page and shell completion.

#include "base/format.h"
#include "cli/command_table.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Reference : public WithFakes {
 protected:
  // Returns bash's completions for the last of these words.
  std::string completions(const std::string& words) {
    return shell(
               sformat(
                   "source <(warpmeter completion bash); COMP_WORDS=(warpmeter {}); "
                   "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _warpmeter; echo -n ${{COMPREPLY[@]}}",
                   words))
        .out;
  }
};

TEST_F(Reference, BashCompletesCommandsOptionsAndValues) {
  EXPECT_EQ(completions("s"), "summary stats serve smi");
  EXPECT_EQ(completions("nsys st"), "stats status start stop");
  EXPECT_EQ(completions("run --gpu"), "--gpu-metrics --gpu-metrics-frequency");
  EXPECT_EQ(completions("nsys stats --time"), "--timeunit");
  EXPECT_EQ(completions("run --counters h"), "hardware");
  EXPECT_EQ(completions("stats a.wmrep --format = j"), "json");
  EXPECT_EQ(completions("run --metrics basic,inst_fp_3"), "basic,inst_fp_32");
  EXPECT_EQ(completions("stats -r rank"), "rank_sum");
  EXPECT_EQ(completions("stats rep"), "");  // Bash then completes file names.
  EXPECT_EQ(shell("warpmeter completion csh").status, 2);
}

TEST_F(Reference, FishCompletesCommandsOptionsAndValues) {
  if (shell("type fish").status != 0) GTEST_SKIP() << "fish is not installed.";
  const CommandResult outcome = shell(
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
  if (shell("type groff").status != 0) GTEST_SKIP() << "groff is not installed.";
  const CommandResult rendered = shell("warpmeter man | groff -man -ww -Tascii -P-cbou");
  EXPECT_EQ(rendered.err, "");
  EXPECT_THAT(rendered.out, HasSubstr("warpmeter nsys profile [OPTIONS] PROGRAM [ARG...]"));
}

}  // namespace
}  // namespace warpmeter::test

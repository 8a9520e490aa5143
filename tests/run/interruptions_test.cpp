// A command that is ended by a signal leaves no temporary file.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::AnyOf;

class Interruptions : public WithFakes {
 protected:
  // Signals the command once it has a file open in the folder `out`. Lists the files left there.
  std::string interrupt(const std::string& command, const std::string& signal) {
    return shell(sformat("rm -rf out; mkdir out; set -m; {} -o out/result & "
                         "until ls -l /proc/$!/fd | grep -q /out/ || ! kill -0 $!; do :; done; "
                         "kill -s {} $!; wait; ls -A out",
                         command, signal))
        .out;
  }
};

// On a loaded machine the command may have finished first.
TEST_F(Interruptions, AnOutputIsCompleteOrAbsent) {
  record("repeat=50000 [ launch ] sync");
  for (const std::string command : {"warpmeter view --no-open report1.wmrep",
                                    "warpmeter export --format perfetto report1.wmrep"}) {
    for (const std::string signal : {"INT", "KILL"})
      EXPECT_THAT(interrupt(command, signal), AnyOf("", "result\n")) << command << signal;
    for (const std::string signal : {"INT", "TERM", "HUP", "RTMIN"}) {
      EXPECT_THAT(interrupt("refuse_calls O_TMPFILE " + command, signal), AnyOf("", "result\n"))
          << command << signal;
    }
  }
}

TEST_F(Interruptions, APartialSqliteExportIsRemoved) {
  record("repeat=50000 [ launch ] sync");
  const CommandResult run = shell(
      "mkdir out; warpmeter export --format sqlite report1.wmrep -o out/result & "
      "until [ -e out/* ] || ! kill -0 $!; do :; done; kill $!; wait; ls -A out");
  EXPECT_THAT(run.out, AnyOf("", "result\n"));
}

TEST_F(Interruptions, TheCapturesOfASelfTestAreRemoved) {
  const CommandResult run = shell(
      "mkdir tmp; TMPDIR=$PWD/tmp warpmeter metrics --self-test >verdict & "
      "until [ -e tmp/*/*.wmcap ] || ! kill -0 $!; do :; done; kill $!; wait; ls -A tmp");
  EXPECT_EQ(run.out, "");
}

}  // namespace
}  // namespace warpmeter::test

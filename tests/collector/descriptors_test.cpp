// A program may close or replace any file descriptor, without harming its files or the recording.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

// The parameter lists the system calls that fail, as they do on an older kernel or in Docker.
class Descriptors : public WithFakes, public testing::WithParamInterface<std::string> {
 protected:
  void expect_complete_recording(const std::string& command) {
    const CommandResult run =
        shell(sformat("warpmeter run -qf -o report1 refuse_calls {} {}", GetParam(), command));
    EXPECT_EQ(run.status, 0) << command << run.err;
    EXPECT_EQ(query("SELECT text FROM NVTX_EVENTS WHERE text != 'churn' ORDER BY start"),
              "before\nafter");
    EXPECT_EQ(causes(), "no-cuda-use") << command;
    EXPECT_EQ(read("own-file"), "");
  }
};

TEST_P(Descriptors, TheProgramClosesThem) { expect_complete_recording("descriptor_closer close"); }

TEST_P(Descriptors, TheProgramReplacesThem) { expect_complete_recording("descriptor_closer dup2"); }

TEST_P(Descriptors, TheProgramClosesThemRepeatedly) {
  expect_complete_recording("descriptor_closer churn");
}

TEST_P(Descriptors, StdinStdoutAndStderrStayFreeOnceClosed) {
  expect_complete_recording("descriptor_closer standard");
}

// warpmeter waits over two seconds for a background process only while its capture is locked.
TEST_P(Descriptors, ADaemonThatClosesThemIsStillWaitedFor) {
  expect_complete_recording(
      "sh -c 'rm -f own-file; descriptor_closer close slowly & "
      "until [ -e own-file ]; do sleep 0.01; done'");
}

INSTANTIATE_TEST_SUITE_P(Each, Descriptors,
                         testing::Values("nothing", "close_range", "close_range,unshare"));

}  // namespace
}  // namespace warpmeter::test

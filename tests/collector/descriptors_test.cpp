// A program may do what it likes with its descriptors. Its files and the recording both stay whole.

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

// The parameter is the system calls that are refused, as by an older kernel and by Docker.
class Descriptors : public WithFakes, public testing::WithParamInterface<std::string> {
 protected:
  void expect_whole_recording(const std::string& command) {
    const Outcome run =
        shell(sformat("warpmeter run -qf -o report1 refuse_calls {} {}", GetParam(), command));
    EXPECT_EQ(run.status, 0) << command << run.err;
    EXPECT_EQ(query("SELECT text FROM NVTX_EVENTS WHERE text != 'churn' ORDER BY start"),
              "before\nafter");
    EXPECT_EQ(causes(), "no-cuda-use") << command;
    EXPECT_EQ(read("own-file"), "");
  }
};

TEST_P(Descriptors, TheProgramClosesThem) { expect_whole_recording("descriptor_closer close"); }

TEST_P(Descriptors, TheProgramReplacesThem) { expect_whole_recording("descriptor_closer dup2"); }

TEST_P(Descriptors, TheProgramClosesThemAllTheTime) {
  expect_whole_recording("descriptor_closer churn");
}

TEST_P(Descriptors, TheStandardNumbersStayFree) {
  expect_whole_recording("descriptor_closer standard");
}

// Only the lock on its capture makes warpmeter wait for more than two seconds.
TEST_P(Descriptors, ADaemonIsStillKnownToBeRecording) {
  expect_whole_recording(
      "sh -c 'rm -f own-file; descriptor_closer close slowly & "
      "until [ -e own-file ]; do sleep 0.01; done'");
}

INSTANTIATE_TEST_SUITE_P(Each, Descriptors,
                         testing::Values("nothing", "close_range", "close_range,unshare"));

}  // namespace
}  // namespace warpmeter::test

#include "terminal/progress.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/signals.h"

namespace warpmeter::test {
namespace {

// If the progress thread accepted SIGUSR1, its default action would end this process.
TEST(Progress, ASignalStaysPendingWhileTheMainThreadBlocksIt) {
  const terminal::Progress progress("working");
  const BlockedSignals blocked;
  ASSERT_EQ(::kill(::getpid(), SIGUSR1), 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  sigset_t expected{};
  sigaddset(&expected, SIGUSR1);
  const timespec no_wait{};
  EXPECT_EQ(::sigtimedwait(&expected, nullptr, &no_wait), SIGUSR1);
}

}  // namespace
}  // namespace warpmeter::test

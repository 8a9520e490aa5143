#include "base/periodic_thread.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

namespace warpmeter {
namespace {

using namespace std::chrono_literals;

TEST(PeriodicThread, HoldingWaitsForTheTurnUnderWay) {
  std::latch may_end(1);
  std::atomic<bool> ended = false;
  PeriodicThread thread([&] {
    may_end.wait();
    ended = true;
    return 1h;
  });
  EXPECT_FALSE(thread.hold(1ms));
  may_end.count_down();
  EXPECT_TRUE(thread.hold(1h));
  EXPECT_TRUE(ended);
}

TEST(PeriodicThread, NoTurnStartsUntilItIsReleased) {
  std::atomic<int> turns = 0;
  PeriodicThread thread([&] {
    ++turns;
    return 0s;
  });
  ASSERT_TRUE(thread.hold(1h));
  const int before = turns;
  thread.wake();
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(turns, before);
  thread.release();
  while (turns == before) std::this_thread::yield();
}

TEST(PeriodicThread, AWakingDuringATurnIsNotLost) {
  std::latch woken(1);
  std::latch second_turn(1);
  int turns = 0;
  PeriodicThread thread([&] {
    if (++turns == 1) woken.wait();
    if (turns == 2) second_turn.count_down();
    return 1h;
  });
  thread.wake();
  woken.count_down();
  second_turn.wait();
  EXPECT_TRUE(thread.stop());
  EXPECT_EQ(turns, 2);
  EXPECT_FALSE(thread.stop());
}

}  // namespace
}  // namespace warpmeter

#include "base/periodic_thread.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

namespace warpmeter {
namespace {

using namespace std::chrono_literals;

TEST(PeriodicThread, HoldWaitsForTheRunInProgress) {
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

TEST(PeriodicThread, TheTaskDoesNotRunUntilReleased) {
  std::atomic<int> runs = 0;
  PeriodicThread thread([&] {
    ++runs;
    return 0s;
  });
  ASSERT_TRUE(thread.hold(1h));
  const int before = runs;
  thread.wake();
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(runs, before);
  thread.release();
  while (runs == before) std::this_thread::yield();
}

TEST(PeriodicThread, AWakeDuringARunIsNotLost) {
  std::latch woken(1);
  std::latch second_run(1);
  int runs = 0;
  PeriodicThread thread([&] {
    if (++runs == 1) woken.wait();
    if (runs == 2) second_run.count_down();
    return 1h;
  });
  thread.wake();
  woken.count_down();
  second_run.wait();
  EXPECT_TRUE(thread.stop());
  EXPECT_EQ(runs, 2);
  EXPECT_FALSE(thread.stop());
}

}  // namespace
}  // namespace warpmeter

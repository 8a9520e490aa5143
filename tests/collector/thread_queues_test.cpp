#include "collector/thread_queues.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <thread>

namespace warpmeter::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

using Integers = std::vector<int>;
using IntegerQueues = collector::ThreadQueues<Integers, int>;
using IntegersByThread = std::map<std::uint32_t, Integers>;

void enqueue(IntegerQueues& queues, int value) {
  queues.of_this_thread().append([&](Integers& batch) { batch.push_back(value); });
}

IntegersByThread drain(IntegerQueues& queues, IntegersByThread drained = {}) {
  queues.drain([&](std::uint32_t tid, const Integers& batch) {
    drained[tid].insert(drained[tid].end(), batch.begin(), batch.end());
  });
  return drained;
}

TEST(ThreadQueues, ADrainTakesTheBatchAndLeavesTheLocalState) {
  IntegerQueues queues;
  queues.of_this_thread().local = 7;
  enqueue(queues, 1);
  enqueue(queues, 2);
  EXPECT_THAT(drain(queues), ElementsAre(Pair(this_thread_id(), ElementsAre(1, 2))));
  EXPECT_THAT(drain(queues), ElementsAre(Pair(this_thread_id(), IsEmpty())));
  EXPECT_EQ(queues.of_this_thread().local, 7);
}

TEST(ThreadQueues, TheQueueOfAnExitedThreadIsDrainedOnceAndItsSerialIsNotReused) {
  IntegerQueues queues;
  for (const int serial : {1, 2}) {
    std::thread([&] { enqueue(queues, static_cast<int>(queues.of_this_thread().serial)); }).join();
    EXPECT_THAT(drain(queues),
                ElementsAre(Pair(testing::Ne(this_thread_id()), ElementsAre(serial))));
    EXPECT_THAT(drain(queues), IsEmpty());
  }
}

TEST(ThreadQueues, AThreadLocalDestructorMayStillEnqueue) {
  struct EnqueueOnExit {
    IntegerQueues& queues;
    ~EnqueueOnExit() { enqueue(queues, 2); }
  };
  IntegerQueues queues;
  std::thread([&] {
    thread_local const EnqueueOnExit on_exit{queues};
    enqueue(queues, 1);
  }).join();
  EXPECT_THAT(drain(queues), ElementsAre(Pair(testing::_, ElementsAre(1, 2))));
}

TEST(ThreadQueues, TheConsumerRunsWithNoLockHeld) {
  IntegerQueues queues;
  enqueue(queues, 1);
  queues.drain([&](std::uint32_t /*tid*/, const Integers& /*batch*/) {
    enqueue(queues, 2);
    std::thread([&] { enqueue(queues, 3); }).join();
  });
  EXPECT_THAT(drain(queues), testing::UnorderedElementsAre(Pair(this_thread_id(), ElementsAre(2)),
                                                           Pair(testing::_, ElementsAre(3))));
}

TEST(ThreadQueues, ConcurrentDrainsLoseNothingAndKeepEachThreadsOrder) {
  Integers expected(50'000);
  std::iota(expected.begin(), expected.end(), 0);
  IntegerQueues queues;
  std::atomic<int> running = 4;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const int value : expected) enqueue(queues, value);
      --running;
    });
  }
  IntegersByThread drained;
  while (running > 0) drained = drain(queues, std::move(drained));
  drained = drain(queues, std::move(drained));
  EXPECT_EQ(drained.size(), threads.size());
  for (const auto& [tid, values] : drained) EXPECT_TRUE(values == expected) << tid;
}

}  // namespace
}  // namespace warpmeter::test

#include "collector/instrument/own_activity.h"

#include <gtest/gtest.h>

namespace warpmeter::test {
namespace {

using namespace std::chrono_literals;

TEST(OwnActivity, AnEntryIsForgottenOnceAllItsRecordsHaveBeenDelivered) {
  const MonotonicTime before = monotonic_now();
  instrument::OwnActivityFilter filter(before);
  for (const std::uint32_t correlation : {1, 2}) {
    filter.hold(correlation);
    filter.add_call(correlation, 7, true);
    filter.add_instrumented_launch(correlation, {"kernel"});
  }
  filter.while_loading([] { return CUDA_SUCCESS; });
  filter.release(1);

  filter.forget_before(before);
  EXPECT_EQ(filter.size(), 3);
  filter.forget_before(monotonic_now() + 1min);
  EXPECT_FALSE(filter.is_own_work(1));
  EXPECT_TRUE(filter.is_own_work(2)) << "its call is still in flight";
  EXPECT_EQ(filter.size(), 1);
}

}  // namespace
}  // namespace warpmeter::test

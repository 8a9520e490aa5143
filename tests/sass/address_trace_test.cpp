// Reads made-up contents of the address trace's memory.

#include "sass/address_trace.h"

#include <gmock/gmock.h>

namespace warpmeter::test {
namespace {

using namespace sass::address_trace;
using testing::ElementsAre;
using testing::SizeIs;

class TraceMemory : public testing::Test {
 protected:
  void append(unsigned stripe, std::uint32_t line, std::uint64_t time) {
    const std::uint64_t position = memory_[stripe * cursor_stride / 8]++;
    const std::size_t at = cursors_bytes + position * row_bytes + stripe * sizeof(TimedRecord);
    memory_[at / 8] = line;
    memory_[at / 8 + 1] = time;
  }

  [[nodiscard]] std::vector<std::vector<std::uint32_t>> lines_by_period() const {
    std::vector<std::vector<std::uint32_t>> lines;
    for (const auto& records : read_trace(memory_)) {
      lines.emplace_back();
      for (const Record& record : records) lines.back().push_back(record.line);
    }
    return lines;
  }

  [[nodiscard]] std::size_t used_rows() const { return used_row_bytes(memory_) / row_bytes; }

 private:
  std::vector<std::uint64_t> memory_ = std::vector<std::uint64_t>(memory_bytes / 8);
};

TEST_F(TraceMemory, StripesAreMergedByTimeAndEachKeepsItsOrder) {
  append(15, 1, 100);
  append(15, 3, 300);
  append(15, 4, 290);
  append(2, 2, 200);
  append(2, 5, std::uint64_t{1} << 32U);
  EXPECT_THAT(lines_by_period(), ElementsAre(ElementsAre(1, 2, 3, 4, 5)));
  EXPECT_EQ(used_rows(), 3U);
}

TEST_F(TraceMemory, StripesTakeTurnsWithinOneTickOfTheTimer) {
  for (const std::uint32_t line : {1, 3, 5}) append(0, line, 1024);
  for (const std::uint32_t line : {2, 4}) append(1, line, 1024);
  EXPECT_THAT(lines_by_period(), ElementsAre(ElementsAre(1, 2, 3, 4, 5)));
}

TEST_F(TraceMemory, ThePeriodIsThatOfTheFullestStripe) {
  constexpr std::uint32_t first_period_records = 2U << segment_bits;
  append(0, 1, 0);
  for (std::uint32_t time = 1; time <= first_period_records; ++time) append(3, 2, time);
  append(3, 3, 5000);
  append(0, 4, 6000);
  EXPECT_THAT(lines_by_period(), ElementsAre(SizeIs(first_period_records + 1), ElementsAre(3, 4)));
}

}  // namespace
}  // namespace warpmeter::test

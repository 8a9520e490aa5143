#include "report/correlation_ids.h"

#include <algorithm>
#include <utility>

namespace warpmeter::report {
namespace {

constexpr std::uint32_t half_of_ids = 1U << 31U;
// How far out of order records can be.
constexpr std::uint32_t disorder = 1U << 22U;

}  // namespace

// The counter needs many minutes to come round, and a window's last records take seconds at most.
void CorrelationIds::begin_window(Duration pause) {
  is_window_start_ = true;
  expects_late_records_ = pause < std::chrono::minutes(1);
}

std::uint32_t CorrelationIds::of_call(std::uint32_t id) {
  // CUPTI's counter passes 0 only as it wraps.
  if (id == 0 && (offset_ == 0 || offset_ - highest_ + disorder > 2 * disorder)) return 0;
  if (std::exchange(is_window_start_, false)) {
    const std::uint32_t next = id + offset_;
    if ((next >= half_of_ids && highest_ + disorder < half_of_ids) ||
        std::uint64_t{next} + (expects_late_records_ ? disorder : 0) < highest_) {
      offset_ = highest_ + disorder - id;
    }
  }
  highest_ = std::max(highest_, id + offset_);
  return id + offset_;
}

}  // namespace warpmeter::report

#include "collector/activity/stall_watch.h"

namespace warpmeter::collector {

void StallWatch::observe(Instant now, bool any_unfinished, std::uint64_t work_seen) {
  constexpr Duration report_period = std::chrono::seconds(1);
  const bool has_moved = std::exchange(work_seen_, work_seen) != work_seen || !any_unfinished;
  const bool is_due = has_moved ? last_report_.has_value()
                                : now - last_report_.value_or(last_progress_) >= report_period;
  if (is_due) {
    const std::scoped_lock lock(recorder_);
    recorder_.add(Stall{last_progress_, now - last_progress_, Recorder::process, has_moved});
    last_report_ = now;
  }
  if (!has_moved) return;
  last_progress_ = now;
  last_report_.reset();
}

}  // namespace warpmeter::collector

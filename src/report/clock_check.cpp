#include "report/clock_check.h"

#include <algorithm>

namespace warpmeter::report {
namespace {

// CUPTI's conversion to host time is slightly inexact even when it works.
constexpr Duration tolerance = std::chrono::microseconds(200);

}  // namespace

void ClockCheck::correct(GpuWork& work, std::optional<Instant> call_start, Instant written) {
  StreamClock& stream = streams_[work.stream];
  const Instant earliest = call_start.value_or(Instant{});
  const Instant best_guess = std::max(earliest, stream.busy_until);

  if (work.duration > written - earliest + tolerance) {
    work.duration.reset();
    work.timing = Timing::missing;
  }
  if (!work.duration) {
    work.start = call_start.value_or(best_guess);
    return;
  }

  const Instant latest = written - *work.duration;
  const auto possible = [&](Instant start) {
    return start >= earliest - tolerance && start <= latest + tolerance;
  };
  // Keep the same shift while it gives possible times, to preserve the gaps between operations.
  if (!possible(work.start + stream.shift)) {
    stream.shift = possible(work.start) ? Duration{} : std::min(best_guess, latest) - work.start;
  }
  work.start = std::max(work.start + stream.shift, earliest_instant + Duration{1});
  if (stream.shift != Duration{}) work.timing = Timing::shifted;
  stream.busy_until = work.end();
}

}  // namespace warpmeter::report

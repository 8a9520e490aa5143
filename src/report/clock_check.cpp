#include "report/clock_check.h"

#include <algorithm>

namespace warpmeter::report {
namespace {

// A healthy conversion is not exact either.
constexpr Duration tolerance = std::chrono::microseconds(200);

}  // namespace

void ClockCheck::place(GpuWork& work, std::optional<Instant> called, Instant written) {
  StreamClock& stream = streams_[work.stream];
  const Instant earliest = called.value_or(Instant{});
  const Instant best_guess = std::max(earliest, stream.busy_until);

  if (work.duration > written - earliest + tolerance) {
    work.duration.reset();
    work.timing = Timing::missing;
  }
  if (!work.duration) {
    work.start = called.value_or(best_guess);
    return;
  }

  const Instant latest = written - *work.duration;
  const auto possible = [&](Instant start) {
    return start >= earliest - tolerance && start <= latest + tolerance;
  };
  // A shift is kept while it works, so that the gaps between pieces of work stay true.
  if (!possible(work.start + stream.shift)) {
    stream.shift = possible(work.start) ? Duration{} : std::min(best_guess, latest) - work.start;
  }
  work.start = std::max(work.start + stream.shift, earliest_instant + Duration{1});
  if (stream.shift != Duration{}) work.timing = Timing::shifted;
  stream.busy_until = work.end();
}

}  // namespace warpmeter::report

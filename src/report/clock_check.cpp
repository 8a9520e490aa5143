#include "report/clock_check.h"

#include <algorithm>

namespace warpmeter::report {
namespace {

// A healthy conversion is not exact either.
constexpr Nanos tolerance = std::chrono::microseconds(200);

}  // namespace

void ClockCheck::place(GpuWork& work, std::optional<Nanos> called, Nanos written) {
  StreamClock& stream = streams_[work.stream];
  const Nanos earliest = called.value_or(Nanos{});
  const Nanos best_guess = std::max(earliest, stream.busy_until);

  if (work.duration > written - earliest + tolerance) {
    work.duration.reset();
    work.timing = Timing::missing;
  }
  if (!work.duration) {
    work.start = called.value_or(best_guess);
    return;
  }

  const Nanos latest = written - *work.duration;
  const auto possible = [&](Nanos start) {
    return start >= earliest - tolerance && start <= latest + tolerance;
  };
  // A shift is kept while it works, so that the gaps between pieces of work stay true.
  if (!possible(work.start + stream.shift)) {
    stream.shift = possible(work.start) ? Nanos{} : std::min(best_guess, latest) - work.start;
  }
  work.start = std::max(work.start + stream.shift, Nanos{1} - longest_time);
  if (stream.shift != Nanos{}) work.timing = Timing::shifted;
  stream.busy_until = work.end();
}

}  // namespace warpmeter::report

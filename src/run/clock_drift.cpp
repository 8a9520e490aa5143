#include "run/clock_drift.h"

#include <cmath>

#include "base/format.h"

namespace warpmeter::run {
namespace {

// NTP ordinarily adjusts a clock's rate by at most 0.05%.
constexpr double tolerated_drift = 0.005;

}  // namespace

std::optional<Notice> find_clock_drift(const ClockReading& start, const ClockReading& end) {
  const double raw = to_seconds(end.raw - start.raw);
  const double drift = to_seconds(end.adjusted - start.adjusted) - raw;
  if (std::abs(drift) <= tolerated_drift * raw + to_seconds(start.uncertainty + end.uncertainty))
    return std::nullopt;
  return make_notice(
      cause::clock_drift,
      sformat("CLOCK_MONOTONIC ran {:.1f}% {} than CLOCK_MONOTONIC_RAW. {}",
              100 * std::abs(drift) / raw, drift > 0 ? "faster" : "slower",
              uses_raw_clock() ? "This report uses CLOCK_MONOTONIC_RAW, so the program's own "
                                 "timers may differ from it by that much."
                               : "This report uses CLOCK_MONOTONIC, so its times may be off by "
                                 "that much."));
}

}  // namespace warpmeter::run

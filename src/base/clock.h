// Durations, and the two kinds of point in time. They are different types, so the compiler rejects
// adding two instants, shifting a duration, or storing a time that does not count from the run's
// start.
#pragma once

#include <chrono>
#include <cstdint>

namespace warpmeter {

using Duration = std::chrono::nanoseconds;

// A reading of CLOCK_MONOTONIC, which all processes share and neither NTP nor a WSL2 resume steps.
using MonotonicTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// A point on a recording's timeline, counted from the start of the run.
struct RunClock;
using Instant = std::chrono::time_point<RunClock, Duration>;

// Readers reject larger times (73 years), so that adding a few of them cannot overflow.
inline constexpr Duration max_time{std::int64_t{1} << 61};
inline constexpr Instant earliest_instant{-max_time};
inline constexpr Instant latest_instant{max_time};

struct Interval {
  Instant start;
  Instant end;

  [[nodiscard]] Duration length() const { return end - start; }
};

inline MonotonicTime monotonic_now() { return std::chrono::steady_clock::now(); }

// Places `time` on the timeline of the run that started at `origin`.
inline Instant to_instant(MonotonicTime time, MonotonicTime origin) {
  return Instant{time - origin};
}

inline Instant instant_now(MonotonicTime origin) { return to_instant(monotonic_now(), origin); }

constexpr Instant instant_at(std::int64_t nanoseconds) { return Instant{Duration{nanoseconds}}; }

constexpr std::int64_t to_nanoseconds(Instant instant) {
  return instant.time_since_epoch().count();
}

inline Duration since_unix_epoch() { return std::chrono::system_clock::now().time_since_epoch(); }

inline double to_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace warpmeter

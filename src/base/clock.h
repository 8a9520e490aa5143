// The one clock that every time in a recording comes from.
#pragma once

#include <chrono>

namespace warpmeter {

using Nanos = std::chrono::nanoseconds;

// Readers refuse times past this (73 years), so that adding a few of them cannot overflow.
inline constexpr Nanos longest_time{std::int64_t{1} << 61};

struct Interval {
  Nanos start{};
  Nanos end{};

  [[nodiscard]] Nanos length() const { return end - start; }
};

// CLOCK_MONOTONIC: shared by all processes, and never stepped by NTP or by a WSL2 resume.
inline Nanos monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

inline Nanos unix_now() { return std::chrono::system_clock::now().time_since_epoch(); }

inline double to_seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

}  // namespace warpmeter

#include "base/clock.h"

#include <sys/utsname.h>

#include <ctime>

#include "base/text.h"

namespace warpmeter {
namespace {

Duration read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration{time.tv_nsec};
}

}  // namespace

// WSL2's kernel has a release such as "5.15.153.1-microsoft-standard-WSL2", in containers too.
bool uses_raw_clock() {
  static const bool is_wsl = [] {
    utsname system{};
    return ::uname(&system) == 0 && contains(system.release, "icrosoft");
  }();
  return is_wsl;
}

MonotonicTime monotonic_now() {
  return MonotonicTime{read_clock(uses_raw_clock() ? CLOCK_MONOTONIC_RAW : CLOCK_MONOTONIC)};
}

ClockReading ClockReading::now() {
  const Duration before = read_clock(CLOCK_MONOTONIC_RAW);
  const Duration adjusted = read_clock(CLOCK_MONOTONIC);
  return {before, adjusted, read_clock(CLOCK_MONOTONIC_RAW) - before};
}

}  // namespace warpmeter

// Preload this for a kernel whose two monotonic clocks drift apart, as WSL2's can.
//   FAKE_DRIFT=N       CLOCK_MONOTONIC_RAW, which the fake GPU follows, runs N% faster
//   FAKE_RELEASE=TEXT  the kernel's release, for uname

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const bool is_raw = clock == CLOCK_MONOTONIC_RAW;
  const auto result =
      static_cast<int>(syscall(SYS_clock_gettime, is_raw ? CLOCK_MONOTONIC : clock, time));
  const char* drift = is_raw ? std::getenv("FAKE_DRIFT") : nullptr;
  if (drift == nullptr) return result;
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t steady = time->tv_sec * second + time->tv_nsec;
  const std::int64_t raw = steady + steady / 100 * std::stoi(drift);
  *time = {raw / second, raw % second};
  return result;
}

int uname(utsname* system) noexcept {
  const auto result = static_cast<int>(syscall(SYS_uname, system));
  if (const char* release = std::getenv("FAKE_RELEASE"))
    std::snprintf(system->release, sizeof system->release, "%s", release);
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Keeps the collector's failures from reaching the program. They become notices in the capture and
// are never printed, because even descriptor 2 may be a file that the program has opened.
#pragma once

#include <cerrno>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace warpmeter::collector {

// Keeps the first few distinct messages. It takes no lock, so it may be called anywhere.
void note_failure(std::string_view message) noexcept;
// Returns the messages noted since the last call. Only one thread at a time may call it.
std::vector<std::string> take_failures();

// Runs `work` on behalf of a caller in the program or the driver, which must see no exception and
// no change to errno.
template <class Work>
void guarded(Work&& work) noexcept {
  const int saved_errno = errno;
  try {
    work();
  } catch (const std::exception& error) {
    note_failure(error.what());
  }
  errno = saved_errno;
}

}  // namespace warpmeter::collector

// Keeps the collector's faults away from the program.
#pragma once

#include <cerrno>
#include <exception>
#include <string_view>

namespace warpmeter::collector {

// Writes one line to standard error, past the program's own buffering.
void complain(std::string_view problem) noexcept;

// Runs `work` for a caller in the program or the driver, which must see no exception and no change
// to errno.
template <class Work>
void guarded(Work&& work) noexcept {
  const int saved = errno;
  try {
    work();
  } catch (const std::exception& error) {
    complain(error.what());
  }
  errno = saved;
}

}  // namespace warpmeter::collector

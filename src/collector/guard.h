// Keeps the collector's faults away from the program, and from its files: even descriptor 2 may be
// one that it has opened. They become notices in the capture.
#pragma once

#include <cerrno>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace warpmeter::collector {

// Keeps the first few that differ. It takes no lock, so it may be called anywhere.
void note_fault(std::string_view problem) noexcept;
// Those that are new since the last call. One thread at a time may call it.
std::vector<std::string> take_faults();

// Runs `work` for a caller in the program or the driver, which must see no exception and no change
// to errno.
template <class Work>
void guarded(Work&& work) noexcept {
  const int saved = errno;
  try {
    work();
  } catch (const std::exception& error) {
    note_fault(error.what());
  }
  errno = saved;
}

}  // namespace warpmeter::collector

#include "collector/guard.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>

namespace warpmeter::collector {

void complain(std::string_view problem) noexcept {
  // A fault in a hot path would otherwise bury the program's own output.
  static std::atomic<int> complaints{0};
  if (complaints++ >= 5) return;
  ::dprintf(STDERR_FILENO, "warpmeter: process %d is not being recorded in full: %.*s\n",
            ::getpid(), static_cast<int>(problem.size()), problem.data());
}

}  // namespace warpmeter::collector

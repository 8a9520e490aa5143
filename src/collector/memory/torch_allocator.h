// Follows PyTorch's caching allocator.
//
// The allocator passes every block that it hands out or gets back, with its own totals, to a
// function of libc10 that does nothing unless PyTorch's profiler is on. Those calls are redirected
// here, and passed on. The functions' mangled names spell out their parameters, so a version of
// PyTorch that changes them is left alone.
#pragma once

#include <functional>
#include <optional>

#include "base/import_redirector.h"
#include "collector/stacks/binaries.h"

namespace warpmeter::collector {

class TorchAllocator {
 public:
  struct Event {
    std::uint32_t device = 0;
    std::optional<std::uint64_t> address;  // unset if the request failed
    std::int64_t bytes = 0;                // negative for a release
    std::uint64_t allocated = 0;
    std::uint64_t reserved = 0;
  };
  // Called on the program's thread, usually under the allocator's lock.
  using Observer = std::function<void(const Event&)>;

  // A process has only one of these at a time, and never destroys it.
  explicit TorchAllocator(Observer observer);

  // Redirects the calls of the libraries that have been loaded since the last call.
  void follow_new_libraries();
  static void detach_after_fork() noexcept;

 private:
  const Observer observer_;
  LoadedBinaries binaries_;
  std::optional<ImportRedirector> imports_;
};

}  // namespace warpmeter::collector

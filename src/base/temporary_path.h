// A temporary file or folder, which is also removed if a signal ends the process.
#pragma once

#include <atomic>
#include <functional>

#include "base/file.h"

namespace warpmeter {

// This installs signal handlers, so the collector must not use it. A folder is removed with the
// files in it, but is kept if it has a subfolder.
class TemporaryPath {
 public:
  // `create` makes the file or folder and returns its path. Signals are blocked meanwhile.
  explicit TemporaryPath(const std::function<Path()>& create);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const Path& path() const { return path_; }

  // Cancels the removal.
  void keep();

 private:
  Path path_;
  std::atomic<const char*>* slot_ = nullptr;  // where the signal handler finds the path
};

}  // namespace warpmeter

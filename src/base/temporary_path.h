// A temporary file or folder, which is also removed if a signal ends the process.
#pragma once

#include <atomic>
#include <functional>

#include "base/file.h"

namespace warpmeter {

// It installs signal handlers, so it is not for the collector. A folder is removed with the files
// in it, but stays if it holds another folder.
class TemporaryPath {
 public:
  // `create` makes the file or folder and returns its path. Signals are blocked meanwhile.
  explicit TemporaryPath(const std::function<Path()>& create);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const Path& path() const { return path_; }

  // From now on it is not removed.
  void keep();

 private:
  Path path_;
  std::atomic<const char*>* slot_ = nullptr;  // where the signal handler finds the path
};

}  // namespace warpmeter

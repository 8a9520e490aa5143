// The private folder that holds a run's captures. The program may rename or remove it at any time.
#pragma once

#include <set>

#include "base/temporary_path.h"
#include "capture/handover.h"

namespace warpmeter::run {

// Creates a private folder beside the report. Both throw SystemError, with the report's name.
Path make_directory_beside(const Path& report);
void check_writable_beside(const Path& report);

// The folder is created beside the report, so that only the report's disk can fill up.
class CaptureFolder {
 public:
  // The captures that are still on disk.
  struct RemainingCaptures {
    std::vector<Path> folders;
    bool complete = true;  // false if a capture that was received has since been removed
  };

  // Throws SystemError if the report's folder is not writable.
  explicit CaptureFolder(const Path& report);

  // The folder's original path. It is absolute, since the program may change its directory.
  [[nodiscard]] const Path& path() const { return created_.path(); }
  // Follows renames. Returns nullopt if the folder has been removed.
  [[nodiscard]] std::optional<Path> current_path() const;

  // Until this is called, the folder is removed when this object is destroyed or warpmeter exits.
  void keep() { created_.keep(); }
  void remove() noexcept;

  // Returns the next capture whose descriptor a profiled process has sent, if there is one.
  std::optional<File> receive();
  // Notes that a capture was removed on purpose.
  void forget(const Path& name) { received_.erase(name); }
  [[nodiscard]] RemainingCaptures remains() const;

 private:
  [[nodiscard]] std::vector<Path> existing_folders() const;

  TemporaryPath created_;
  FileDescriptor handle_;
  capture::CaptureInbox inbox_;
  std::set<Path> received_;  // by file name
};

}  // namespace warpmeter::run

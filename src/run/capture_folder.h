// The private folder of a run's captures. The program may rename or remove it at any time.
#pragma once

#include <set>

#include "base/temporary_path.h"
#include "capture/handover.h"

namespace warpmeter::run {

// It lies beside the report, so that the report's disk is the only one that can fill.
class CaptureFolder {
 public:
  // The captures that are still on disk.
  struct Remains {
    std::vector<Path> folders;
    bool whole = true;
  };

  // Throws if nothing can be written there.
  explicit CaptureFolder(const Path& report);

  // Where it was created. The path is absolute, since the program may change its directory.
  [[nodiscard]] const Path& path() const { return created_.path(); }
  // Where it is now, unless it has been removed.
  [[nodiscard]] std::optional<Path> current_path() const;

  // Until this is called, the folder goes when this object or this process does.
  void keep() { created_.keep(); }
  void remove() noexcept;

  // The next capture that a process has handed over, if any.
  std::optional<File> receive();
  [[nodiscard]] Remains remains() const;

 private:
  [[nodiscard]] std::vector<Path> existing_folders() const;

  TemporaryPath created_;
  FileDescriptor handle_;
  capture::CaptureInbox inbox_;
  std::set<Path> received_;  // by file name
};

}  // namespace warpmeter::run

// Keeps a run's captures safe from a program that removes or renames their folder.
//
// Each process sends an open descriptor of its new capture to `warpmeter run`, over an abstract
// Unix socket that is named after the folder. From then on the capture can be read whatever becomes
// of its name. Each side deals only with processes of its own user.
#pragma once

#include <vector>

#include "base/file.h"

namespace warpmeter::capture {

// It does nothing if no run is listening. The capture is then found by its name alone.
void hand_over(const Path& directory, const Path& capture);

// `directory`, unless it is gone while its run goes on. Then this creates the run's spare folder,
// in /var/tmp or /tmp: making the old one again could change what the program does.
Path folder_to_write_in(const Path& directory);

// The spare folder, if some process has needed it.
std::optional<Path> existing_spare_folder(const Path& directory);

// The side of `warpmeter run`.
class CaptureInbox {
 public:
  // Where there can be no socket, it receives nothing.
  explicit CaptureInbox(const Path& directory);

  // The next capture that has been handed over, if any. It does not wait.
  std::optional<File> receive();
  // After this, no process makes a spare folder.
  void close() noexcept { listener_.close(); }

 private:
  FileDescriptor listener_;
  std::vector<FileDescriptor> connections_;  // those that have yet to send their capture
};

}  // namespace warpmeter::capture

// Keeps a run's captures safe from a program that removes or renames their folder.
//
// Each process sends an open descriptor of its new capture to `warpmeter run`, over an abstract
// Unix socket that is named after the folder. From then on, the capture can be read even if it is
// unlinked. Each side accepts only a peer that runs as the same user.
#pragma once

#include <vector>

#include "base/file.h"

namespace warpmeter::capture {

// Does nothing if no run is listening. The capture can then be found only by its path.
void send_capture_to_run(const Path& directory, const Path& capture);

// Returns `directory` if it is writable. Otherwise, while the run is still listening, creates and
// returns a fallback folder in /var/tmp or /tmp. Recreating a folder that the program has removed
// could change the program's behaviour.
Path writable_capture_folder(const Path& directory);

// Returns the fallback folder, if any process has created it.
std::optional<Path> existing_fallback_folder(const Path& directory);

// The receiving end, in `warpmeter run`.
class CaptureInbox {
 public:
  // If the socket cannot be created, the inbox stays empty.
  explicit CaptureInbox(const Path& directory);

  // Returns the next capture that a process has sent, or nullopt. Never blocks.
  std::optional<File> receive();
  // After this, no process creates a fallback folder.
  void close() noexcept { listener_.close(); }

 private:
  FileDescriptor listener_;
  std::vector<FileDescriptor> connections_;  // peers that have not sent their capture yet
};

}  // namespace warpmeter::capture

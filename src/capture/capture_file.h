// A capture file that is open for writing, outside the profiled program's file descriptor table.
#pragma once

#include "base/file.h"
#include "base/private_descriptors.h"

namespace warpmeter::capture {

// The file stays locked until this object is destroyed or the process exits. The lock tells readers
// that the file may still grow.
class CaptureFile {
 public:
  // Creates NAME-XXXXXX with this suffix, and sends it to the `warpmeter run` that owns
  // `directory`.
  CaptureFile(const Path& directory, const std::string& name, std::string_view suffix);
  CaptureFile(const CaptureFile&) = delete;
  CaptureFile& operator=(const CaptureFile&) = delete;
  ~CaptureFile();

  [[nodiscard]] const Path& path() const { return path_; }

  // Throws SystemError.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

 private:
  PrivateDescriptorThread thread_;
  Path path_;
  // The descriptor is in the table of `thread_`, so only tasks on that thread may use or delete it.
  File* file_ = nullptr;
  // If the thread cannot keep a descriptor between tasks, a mapping keeps the file open and locked.
  void* mapping_ = nullptr;
};

}  // namespace warpmeter::capture

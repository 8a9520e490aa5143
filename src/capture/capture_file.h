// The file of a capture that is being written, out of reach of the program's descriptors.
#pragma once

#include "base/file.h"
#include "base/private_descriptors.h"

namespace warpmeter::capture {

// It is locked for as long as this object and its process live, which tells readers that it may
// still grow.
class CaptureFile {
 public:
  // Creates NAME-XXXXXX.wmcap, and hands it over to the `warpmeter run` that owns `directory`.
  CaptureFile(const Path& directory, const std::string& name);
  CaptureFile(const CaptureFile&) = delete;
  CaptureFile& operator=(const CaptureFile&) = delete;
  ~CaptureFile();

  [[nodiscard]] const Path& path() const { return path_; }

  // Throws SystemError.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

 private:
  PrivateDescriptorThread thread_;
  Path path_;
  // The descriptor is in the thread's table, so only its tasks may use or destroy this.
  File* file_ = nullptr;
  // Where the thread cannot keep a descriptor, a mapping keeps the file open, and so locked.
  void* mapping_ = nullptr;
};

}  // namespace warpmeter::capture

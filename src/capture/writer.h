// Appends records to a new capture. Not thread-safe.
#pragma once

#include <string>

#include "capture/capture_file.h"
#include "capture/format.h"

namespace warpmeter::capture {

class Writer {
 public:
  // Creates NAME-XXXXXX.wmcap in `directory`. `origin` is the start of the run.
  // With `capture`, the file is a segment of that. It is written only after the capture has been,
  // so that nothing it refers to is missing.
  Writer(const Path& directory, const std::string& name, MonotonicTime origin,
         Writer* capture = nullptr);

  // From now on, a failed write is tried again at each flush, until too much has piled up.
  void retry_failed_writes() { retries_ = true; }

  // Otherwise both throw SystemError the first time that a write fails, and then do nothing.
  void add(const Record& record);
  void flush();

  // Call this in a forked child, which must not write to its parent's file. The child inherits
  // neither the descriptor nor the lock, so there is nothing to close.
  void abandon() noexcept { failed_ = true; }

  [[nodiscard]] const Path& path() const { return file_.path(); }

 private:
  void write_chunk();

  CaptureFile file_;
  Writer* capture_;
  MonotonicTime origin_;
  std::uint64_t size_ = sizeof(FileHeader);
  std::string chunk_;  // space for the ChunkHeader, followed by the encoded records
  bool failed_ = false;
  bool retries_ = false;
  bool is_retrying_ = false;
};

}  // namespace warpmeter::capture

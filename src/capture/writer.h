// Appends records to a new capture. Not thread-safe.
#pragma once

#include <string>

#include "base/file.h"
#include "capture/format.h"

namespace warpmeter::capture {

class Writer {
 public:
  // Creates NAME-XXXXXX.wmcap in `directory`. `origin` is when the run began, on monotonic_now.
  Writer(const Path& directory, const std::string& name, Nanos origin);

  // Both throw SystemError the first time that a write fails, and do nothing from then on.
  void add(const Record& record);
  void flush();

  // For the child of a fork, which must neither write its parent's file nor keep it locked.
  void abandon() noexcept { file_.close(); }

  [[nodiscard]] const Path& path() const { return file_.path(); }

 private:
  File file_;
  Nanos origin_;
  std::uint64_t size_ = sizeof(FileHeader);
  std::string chunk_;  // room for its header, then records
  bool failed_ = false;
};

}  // namespace warpmeter::capture

#include "capture/capture_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "capture/handover.h"

namespace warpmeter::capture {

CaptureFile::CaptureFile(const Path& directory, const std::string& name, std::string_view suffix) {
  thread_.run([&] {
    File file =
        File::create_unique(writable_capture_folder(directory) / (name + "-"), std::string(suffix));
    path_ = file.path();
    file.hold_lock();
    send_capture_to_run(directory, path_);
    if (thread_.keeps_descriptors()) {
      file_ = new File(std::move(file));
      return;
    }
    mapping_ = ::mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.descriptor().get(), 0);
    if (mapping_ == MAP_FAILED) throw SystemError("cannot map", path_.native());
    ::madvise(mapping_, 1, MADV_DONTFORK);
  });
}

CaptureFile::~CaptureFile() {
  try {
    thread_.run([this] {
      delete file_;
      if (mapping_ != nullptr) ::munmap(mapping_, 1);
    });
  } catch (...) {  // NOLINT(bugprone-empty-catch): the lock is then held until the process exits
  }
}

void CaptureFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  thread_.run([&] {
    if (file_ != nullptr) return file_->write_at(offset, bytes);
    FileDescriptor reopened(::open(path_.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    if (!reopened) throw SystemError("cannot write", path_.native());
    File(std::move(reopened), path_).write_at(offset, bytes);
  });
}

}  // namespace warpmeter::capture

#include "base/new_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

namespace warpmeter {

void check_free(const Path& path, bool replace) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) throw SystemError("cannot write", path.native());
  } else if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    throw Error("{} exists and is not a file: choose another name with -o", path.native());
  } else if (!replace) {
    throw Error("{} exists: replace it with -f, or choose another name with -o", path.native());
  }
}

NewFile::NewFile(Path path, bool replace) : path_(std::move(path)), replace_(replace) {
  check_free(path_, replace);
  folder_ = std::filesystem::absolute(path_).parent_path();
  FileDescriptor unnamed(::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (unnamed && ::access(unnamed.proc_path().c_str(), F_OK) == 0) {
    file_.emplace(std::move(unnamed), path_);
    return;
  }
  try {
    draft_.emplace(
        [&] { return file_.emplace(File::create_unique(folder_ / "warpmeter-", ".part")).path(); });
  } catch (const SystemError& error) {
    throw SystemError("cannot write", path_.native(), error.code());
  }
}

const Path& NewFile::draft() {
  const auto link = [&] {
    Path name = folder_ / sformat("warpmeter-{}-{}.part", ::getpid(), since_unix_epoch().count());
    if (::linkat(AT_FDCWD, file_->descriptor().proc_path().c_str(), AT_FDCWD, name.c_str(),
                 AT_SYMLINK_FOLLOW) != 0) {
      throw SystemError("cannot write", path_.native());
    }
    return name;
  };
  if (!draft_) draft_.emplace(link);
  return draft_->path();
}

void NewFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() > 1'000'000) flush();
}

void NewFile::flush() {
  try {
    file_->write_at(written_, std::as_bytes(std::span(buffer_)));
  } catch (const SystemError& error) {
    throw SystemError("cannot write", path_.native(), error.code());
  }
  written_ += buffer_.size();
  buffer_.clear();
}

void NewFile::publish() {
  flush();
  const mode_t mask = ::umask(0);
  ::umask(mask);
  ::chmod(draft().c_str(), 0666 & ~mask);
  if (replace_) {
    if (::rename(draft().c_str(), path_.c_str()) != 0)
      throw SystemError("cannot write", path_.native());
  } else if (!rename_if_absent(draft(), path_)) {
    throw Error("{} was created by another process meanwhile, and was not overwritten",
                path_.native());
  }
}

}  // namespace warpmeter

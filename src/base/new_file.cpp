#include "base/new_file.h"

#include <sys/stat.h>

#include "base/error.h"

namespace warpmeter {
namespace {

File create_draft(const Path& path, bool replace) {
  check_free(path, replace);
  try {
    return File::create_unique(std::filesystem::absolute(path).parent_path() / "warpmeter-",
                               ".part");
  } catch (const SystemError& error) {
    throw SystemError("cannot write", path.native(), error.code());
  }
}

}  // namespace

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

NewFile::NewFile(Path path, bool replace)
    : path_(std::move(path)), replace_(replace), file_(create_draft(path_, replace)) {}

NewFile::~NewFile() {
  std::error_code published;
  std::filesystem::remove(draft(), published);
}

void NewFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() > 1'000'000) flush();
}

void NewFile::flush() {
  try {
    file_.write_at(written_, std::as_bytes(std::span(buffer_)));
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
    throw Error("{} appeared in the meantime, and was left as it is", path_.native());
  }
}

}  // namespace warpmeter

#include "base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"

namespace warpmeter {

FileDescriptor& FileDescriptor::operator=(FileDescriptor&& other) noexcept {
  close();
  number_ = std::exchange(other.number_, -1);
  return *this;
}

void FileDescriptor::close() noexcept {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

Path FileDescriptor::proc_path() const { return sformat("/proc/self/fd/{}", number_); }

File File::open_to_read(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw SystemError("cannot open", path.native());
  File file{FileDescriptor(descriptor), path};
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Error("cannot open {}: it is not a regular file", path.native());
  }
  return file;
}

File File::create_unique(const Path& prefix, const std::string& suffix) {
  std::string name = prefix.native() + "XXXXXX" + suffix;
  const int descriptor = ::mkostemps(name.data(), static_cast<int>(suffix.size()), O_CLOEXEC);
  if (descriptor < 0) {
    const int code = errno;
    throw SystemError("cannot create a file in", prefix.parent_path().native(), code);
  }
  return {FileDescriptor(descriptor), name};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) throw SystemError("cannot read", path_.native());
  return static_cast<std::uint64_t>(status.st_size);
}

std::span<std::byte> File::read_at(std::uint64_t offset, std::span<std::byte> into) const {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const ssize_t count = ::pread(descriptor_.get(), &into[filled], into.size() - filled,
                                  static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw SystemError("cannot read", path_.native());
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return into.first(filled);
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    throw SystemError("cannot write", path_.native(), EFBIG);
  }
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw SystemError("cannot write", path_.native());
    offset += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

// On a file system without locks both calls fail, so every writer appears to be dead.
void File::hold_lock() const { ::flock(descriptor_.get(), LOCK_EX); }

File File::duplicate() const {
  FileDescriptor copy(::fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) throw SystemError("cannot read", path_.native());
  return {std::move(copy), path_};
}

bool File::locked_by_another() const {
  if (::flock(descriptor_.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(descriptor_.get(), LOCK_UN);
  return false;
}

void allow_many_open_files() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Path create_private_directory(const Path& prefix) {
  std::string name = prefix.native() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    const int code = errno;
    throw SystemError("cannot write in", prefix.parent_path().native(), code);
  }
  return name;
}

std::int64_t modification_time_ns(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return 0;
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

bool rename_if_absent(const Path& from, const Path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS and WSL's Windows drives reject RENAME_NOREPLACE. Reserve the name with an empty file, and
  // then rename over that.
  const int claim = ::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (claim < 0 && errno == EEXIST) return false;
  if (claim >= 0) ::close(claim);
  if (claim < 0 || ::rename(from.c_str(), to.c_str()) != 0) {
    throw SystemError("cannot write", to.native());
  }
  return true;
}

std::optional<std::string> read_line(const Path& path) {
  std::ifstream input(path);
  std::string line;
  if (!std::getline(input, line)) return std::nullopt;
  return line;
}

std::vector<Path> find_paths(const Path& directory, const std::string& pattern) {
  std::string escaped;
  for (const char c : directory.native()) {
    if (contains("*?[\\", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  glob_t matches{};
  std::vector<Path> paths;
  if (::glob((Path(escaped) / pattern).c_str(), 0, nullptr, &matches) == 0) {
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  ::globfree(&matches);
  return paths;
}

std::string read_start(const Path& path, std::size_t max_bytes) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return {};
  std::string text(max_bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  text.resize(file.read(text.data(), static_cast<std::streamsize>(max_bytes)).gcount());
  return text;
}

void write_line(const Path& path, std::string_view line) {
  const BlockedSignals until_renamed_or_removed;
  const File draft = File::create_unique(path, ".draft");
  const std::string text = std::string(line) + '\n';
  try {
    draft.write_at(0, std::as_bytes(std::span(text)));
    if (::rename(draft.path().c_str(), path.c_str()) != 0)
      throw SystemError("cannot write", path.native());
  } catch (const SystemError&) {
    ::unlink(draft.path().c_str());
    throw;
  }
}

}  // namespace warpmeter

// File access through descriptors. Every failure throws a SystemError that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace warpmeter {

using Path = std::filesystem::path;

// Owns a file descriptor, or holds -1.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept;
  ~FileDescriptor() { close(); }

  void close() noexcept;
  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // Returns /proc/self/fd/N, which reaches the file even after it is renamed or unlinked.
  [[nodiscard]] Path proc_path() const;

 private:
  int number_;
};

// An open file, closed on exec.
class File {
 public:
  // Throws unless the path is a regular file, so that a pipe cannot hang the reader.
  static File open_to_read(const Path& path);
  // Creates a file with mode 0600, named `prefix`, six random characters, and `suffix`.
  static File create_unique(const Path& prefix, const std::string& suffix);

  File(FileDescriptor descriptor, Path path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  [[nodiscard]] const FileDescriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] File duplicate() const;

  // Fills `into`, or as much of it as the file has, and returns the part that was filled.
  [[nodiscard]] std::span<std::byte> read_at(std::uint64_t offset, std::span<std::byte> into) const;
  // At the file size limit, throws EFBIG instead of raising SIGXFSZ, which would kill the process.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

  // Takes an exclusive flock. The kernel releases it however the process ends, so a reader can tell
  // a live writer from a dead one.
  void hold_lock() const;
  [[nodiscard]] bool locked_by_another() const;

 private:
  FileDescriptor descriptor_;
  Path path_;
};

// Creates a directory with mode 0700, named `prefix` and six random characters.
Path create_private_directory(const Path& prefix);

// Raises this process's limit on descriptors as far as it may. Its children inherit that.
void allow_many_open_files();

// Returns when a file was last written, as a Unix time, or 0 if it cannot be found.
std::int64_t modification_time_ns(const Path& path);

// Renames a file without overwriting. Returns false if `to` exists.
bool rename_if_absent(const Path& from, const Path& to);

// Returns the first line of a file, such as one under /proc, or nullopt if it cannot be read.
std::optional<std::string> read_line(const Path& path);

// Returns up to `max_bytes` from the start of a regular file, or an empty string for anything else.
std::string read_start(const Path& path, std::size_t max_bytes = 65536);

// Atomically creates or replaces a file of one line, with mode 0600.
void write_line(const Path& path, std::string_view line);

// Returns the paths under `directory` that match the glob `pattern`. Wildcards in `directory` are
// taken literally.
std::vector<Path> find_paths(const Path& directory, const std::string& pattern);

}  // namespace warpmeter

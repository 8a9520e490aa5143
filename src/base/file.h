// Files by descriptor. Every failure is a SystemError that names the file.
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

  // A path that leads to the open file wherever it has gone, even if it has no name.
  [[nodiscard]] Path proc_path() const;

 private:
  int number_;
};

// An open file, closed on exec.
class File {
 public:
  // Refuses anything but a regular file, so that a pipe cannot hang the reader.
  static File open_to_read(const Path& path);
  // A new file for its owner alone, named `prefix`, six random characters, and `suffix`.
  static File create_unique(const Path& prefix, const std::string& suffix);

  File(FileDescriptor descriptor, Path path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  [[nodiscard]] const FileDescriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;

  // Fills `into`, or as much of it as the file has, and returns the part that was filled.
  [[nodiscard]] std::span<std::byte> read_at(std::uint64_t offset, std::span<std::byte> into) const;
  // Fails with EFBIG rather than raise SIGXFSZ, which would end the process.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

  // A lock that the kernel drops however its holder ends, which tells a live writer from a dead
  // one.
  void hold_lock() const;
  [[nodiscard]] bool locked_by_another() const;

 private:
  FileDescriptor descriptor_;
  Path path_;
};

// A new directory for its owner alone, named `prefix` and six random characters.
Path create_private_directory(const Path& prefix);

// Renames without replacing. False if `to` exists.
bool rename_if_absent(const Path& from, const Path& to);

// The first line of a file such as those under /proc, if it can be read.
std::optional<std::string> read_line(const Path& path);

// The start of a regular file, or nothing.
std::string read_start(const Path& path, std::size_t most = 65536);

// Puts a private file of one line in place, all at once.
void write_line(const Path& path, std::string_view line);

// The paths that match the shell pattern `pattern` under `directory`, which is taken literally.
std::vector<Path> find_paths(const Path& directory, const std::string& pattern);

}  // namespace warpmeter

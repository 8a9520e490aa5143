// An output file that appears atomically when complete, and overwrites nothing unless asked to.
#pragma once

#include "base/temporary_path.h"

namespace warpmeter {

// The file has no name until it is published (O_TMPFILE), so not even SIGKILL leaves anything
// behind. On a file system without O_TMPFILE, such as NFS, it is a TemporaryPath instead.
class NewFile {
 public:
  // Throws at once if the path exists and may not be replaced, or cannot be created.
  NewFile(Path path, bool replace);

  [[nodiscard]] const Path& path() const { return path_; }
  // Gives the file a temporary name, for a library that must open it by path.
  const Path& draft();

  void write(std::string_view bytes);
  void publish();

 private:
  void flush();

  Path path_;
  bool replace_;
  Path folder_;
  std::optional<File> file_;
  std::optional<TemporaryPath> draft_;
  std::string buffer_;
  std::uint64_t written_ = 0;
};

// Throws unless a file may be created at `path`.
void check_free(const Path& path, bool replace);

}  // namespace warpmeter

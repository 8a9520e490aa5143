// A file that appears whole or not at all, and replaces nothing unasked.
#pragma once

#include "base/temporary_path.h"

namespace warpmeter {

// Until it is published it has no name, so not even SIGKILL leaves anything behind. On a file
// system without O_TMPFILE, such as NFS, it is a TemporaryPath instead.
class NewFile {
 public:
  // Throws now if the name is taken or impossible.
  NewFile(Path path, bool replace);

  [[nodiscard]] const Path& path() const { return path_; }
  // Gives it a temporary name, for a library that opens and writes it by itself.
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

// Throws unless a file may be put there.
void check_free(const Path& path, bool replace);

}  // namespace warpmeter

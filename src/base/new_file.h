// A file that appears whole or not at all, and replaces nothing unasked.
#pragma once

#include "base/file.h"

namespace warpmeter {

class NewFile {
 public:
  // Throws now if the name is taken or impossible.
  NewFile(Path path, bool replace);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }
  // Where it is until it is published, for a library that writes it by itself.
  [[nodiscard]] const Path& draft() const { return file_.path(); }

  void write(std::string_view bytes);
  void publish();

 private:
  void flush();

  Path path_;
  bool replace_;
  File file_;
  std::string buffer_;
  std::uint64_t written_ = 0;
};

// Throws unless a file may be put there.
void check_free(const Path& path, bool replace);

}  // namespace warpmeter

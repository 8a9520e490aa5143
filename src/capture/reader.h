// Reads a capture chunk by chunk, also while it is being written, and steps over damage.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"
#include "capture/format.h"

namespace warpmeter::capture {

struct Chunk {
  Instant written{};
  std::vector<Record> records;
};

bool has_capture_magic(const File& file);

class Reader {
 public:
  enum class Mode : std::uint8_t {
    growing,  // what cannot be read yet may be a write in progress: stop and try it again later
    final,    // what cannot be read is lost: count it and look for the next chunk
  };

  explicit Reader(File file) : file_(std::move(file)) {}

  // False when there is no further chunk. Throws if the capture's format is newer than this build.
  bool next(Chunk& chunk, Mode mode);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t lost_bytes() const { return lost_bytes_; }
  // The errno that stopped the writer, or 0.
  [[nodiscard]] int write_error() const;

 private:
  [[nodiscard]] std::optional<FileHeader> read_header() const;
  bool read_chunk(Chunk& chunk, std::uint64_t file_size);
  [[nodiscard]] std::uint64_t find_chunk(std::uint64_t from, std::uint64_t file_size) const;

  File file_;
  std::uint64_t offset_ = 0;
  std::uint64_t lost_bytes_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace warpmeter::capture

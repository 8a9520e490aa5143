// Reads a capture chunk by chunk, even while it is being written, and skips corrupt parts.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"
#include "capture/format.h"

namespace warpmeter::capture {

struct Chunk {
  Instant written;
  std::vector<Record> records;
};

bool has_capture_magic(const File& file);

class Reader {
 public:
  enum class Mode : std::uint8_t {
    growing,  // an unreadable chunk may be a write in progress: stop, and retry on the next call
    final,    // an unreadable chunk is lost: count its bytes and search for the next chunk
  };

  explicit Reader(File file) : file_(std::move(file)) {}

  // Returns false if there are no more chunks. Throws if the format is newer than this build's.
  bool next(Chunk& chunk, Mode mode);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t lost_bytes() const { return lost_bytes_; }
  // Returns the errno that stopped the writer, or 0.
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

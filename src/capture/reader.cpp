#include "capture/reader.h"

#include <algorithm>

#include "base/error.h"
#include "capture/codec.h"

namespace warpmeter::capture {
namespace {

template <class Header>
std::optional<Header> read_struct(const File& file, std::uint64_t offset) {
  Header header;
  const auto filled = file.read_at(offset, std::as_writable_bytes(std::span(&header, 1)));
  if (filled.size() != sizeof header || header.magic != Header{}.magic) return std::nullopt;
  return header;
}

}  // namespace

bool has_capture_magic(const File& file) { return read_struct<FileHeader>(file, 0).has_value(); }

std::optional<FileHeader> Reader::read_header() const { return read_struct<FileHeader>(file_, 0); }

int Reader::write_error() const { return read_header().value_or(FileHeader{}).write_error; }

bool Reader::next(Chunk& chunk, Mode mode) {
  const auto header = offset_ == 0 ? read_header() : std::nullopt;
  if (header && header->version > format_version) {
    throw Error("{} is a capture of format {}, and this warpmeter reads up to {}: upgrade it",
                file_.path().native(), header->version, format_version);
  }
  if (header) offset_ = sizeof(FileHeader);

  const std::uint64_t size = file_.size();
  while (offset_ < size) {
    if (read_chunk(chunk, size)) return true;
    if (mode == Mode::growing) break;
    const std::uint64_t resume = find_chunk(offset_ + 1, size);
    lost_bytes_ += resume - offset_;
    offset_ = resume;
  }
  return false;
}

bool Reader::read_chunk(Chunk& chunk, std::uint64_t file_size) {
  const auto header = read_struct<ChunkHeader>(file_, offset_);
  if (!header || header->size > max_chunk_size) return false;
  const std::uint64_t end = offset_ + sizeof(ChunkHeader) + header->size;
  if (end > file_size || !field_from_integer(header->written, chunk.written)) return false;
  buffer_.resize(header->size);
  const auto records = file_.read_at(end - header->size, buffer_);
  if (checksum(records, header->written) != header->checksum) return false;
  chunk.records.clear();
  if (!decode(records, chunk.records)) lost_bytes_ += header->size;
  offset_ = end;
  return true;
}

std::uint64_t Reader::find_chunk(std::uint64_t from, std::uint64_t file_size) const {
  const auto magic = std::as_bytes(std::span(chunk_magic));
  std::array<std::byte, 4096> window{};
  for (; from < file_size; from += window.size() - magic.size()) {
    const auto bytes = file_.read_at(from, window);
    const auto found = std::ranges::search(bytes, magic);
    if (!found.empty()) return from + static_cast<std::uint64_t>(found.begin() - bytes.begin());
  }
  return file_size;
}

}  // namespace warpmeter::capture

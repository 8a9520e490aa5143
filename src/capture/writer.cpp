#include "capture/writer.h"

#include <cstring>

#include "base/error.h"
#include "capture/codec.h"

namespace warpmeter::capture {
namespace {

void write_header(CaptureFile& file, int write_error) {
  const FileHeader header{.write_error = write_error};
  file.write_at(0, std::as_bytes(std::span(&header, 1)));
}

}  // namespace

Writer::Writer(const Path& directory, const std::string& name, MonotonicTime origin)
    : file_(directory, name), origin_(origin), chunk_(sizeof(ChunkHeader), '\0') {
  write_header(file_, 0);
}

void Writer::add(const Record& record) {
  if (failed_) return;
  encode(record, chunk_);
  if (chunk_.size() >= target_chunk_size) flush();
}

void Writer::flush() {
  const auto bytes = std::as_bytes(std::span(chunk_));
  const auto records = bytes.subspan(sizeof(ChunkHeader));
  if (failed_ || records.empty()) return;
  const std::int64_t written = to_nanoseconds(instant_now(origin_));
  const ChunkHeader header{.size = static_cast<std::uint32_t>(records.size()),
                           .written = written,
                           .checksum = checksum(records, written)};
  std::memcpy(chunk_.data(), &header, sizeof header);
  try {
    file_.write_at(size_, bytes);
  } catch (const SystemError& error) {
    failed_ = true;
    write_header(file_, error.code());
    throw;
  }
  size_ += bytes.size();
  chunk_.resize(sizeof(ChunkHeader));
}

}  // namespace warpmeter::capture

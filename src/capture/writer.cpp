#include "capture/writer.h"

#include <cstring>

#include "base/error.h"
#include "capture/codec.h"
#include "capture/segments.h"

namespace warpmeter::capture {
namespace {

void write_header(CaptureFile& file, int write_error) {
  const FileHeader header{.write_error = write_error};
  file.write_at(0, std::as_bytes(std::span(&header, 1)));
}

}  // namespace

Writer::Writer(const Path& directory, const std::string& name, MonotonicTime origin,
               Writer* capture)
    : file_(directory, name, capture != nullptr ? segment_extension : extension),
      capture_(capture),
      origin_(origin),
      chunk_(sizeof(ChunkHeader), '\0') {
  write_header(file_, 0);
}

void Writer::add(const Record& record) {
  if (failed_) return;
  encode(record, chunk_);
  if (chunk_.size() >= (is_retrying_ ? max_chunk_size / 2 : target_chunk_size)) flush();
}

void Writer::flush() {
  if (capture_ != nullptr) capture_->write_chunk();
  write_chunk();
}

void Writer::write_chunk() {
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
    is_retrying_ = retries_ && chunk_.size() < max_chunk_size / 2;
    failed_ = !is_retrying_;
    write_header(file_, error.code());
    if (failed_) throw;
    return;
  }
  if (std::exchange(is_retrying_, false)) write_header(file_, 0);
  size_ += bytes.size();
  chunk_.resize(sizeof(ChunkHeader));
}

}  // namespace warpmeter::capture

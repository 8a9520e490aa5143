// Copies one capture into a report, as it grows or once it is complete.
#pragma once

#include "capture/reader.h"
#include "report/work_matcher.h"
#include "report/writer.h"

namespace warpmeter::report {

// What a run's captures say between them.
struct RunFacts {
  std::string window;  // the options that asked for one
  bool window_opened = false;
  int open_windows = 0;
  bool cuda_used = false;
};

class CaptureImport {
 public:
  CaptureImport(File file, Writer& writer, RunFacts& facts)
      : reader_(std::move(file)), writer_(writer), facts_(facts), work_(writer) {}

  // Imports at most one chunk. False if there was none.
  bool step();
  // Imports all the rest, and adds a notice for whatever was lost.
  void finish();

  [[nodiscard]] const File& file() const { return reader_.file(); }
  [[nodiscard]] bool ended_in_order() const { return ended_in_order_; }

 private:
  bool read_chunk(capture::Reader::Mode mode);
  template <class Row>
  void import(Row& row);
  template <class Row>
  void resolve(Id<Row>& id);
  template <class Row>
  Id<Row> define(const Row& row);
  void close_range(NvtxEvent range, const capture::RangeEnd& end);
  std::vector<Notice> losses();

  capture::Reader reader_;
  Writer& writer_;
  RunFacts& facts_;
  WorkMatcher work_;
  capture::Chunk chunk_;
  // From the capture's ids, with the record type above them, to the report's.
  std::unordered_map<std::uint64_t, std::uint32_t> ids_;
  // Another thread's queue may be written first, so a range's end can come before its beginning.
  std::map<std::uint64_t, NvtxEvent> open_ranges_;
  std::unordered_map<std::uint64_t, capture::RangeEnd> early_ends_;
  ProcessId process_;
  bool ended_in_order_ = false;
};

}  // namespace warpmeter::report

// Writes this process's capture, and deduplicates strings, threads, streams and shapes so that each
// is written only once.
#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "base/text.h"
#include "capture/segments.h"
#include "capture/settings.h"

namespace warpmeter::collector {

// Hold the recorder's lock around every call except `report`. It is the innermost lock: never call
// anything under it that may wait for CUPTI or for one of the program's threads.
class Recorder {
 public:
  static constexpr ProcessId process = capture::own_process;

  explicit Recorder(const capture::Settings& settings);

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

  // Each of these returns the id of its argument, and writes a record the first time it sees it.
  StringId string(std::string_view text);
  // The id is for one event, and must not be kept: the text goes when the event's segment does.
  StringId event_string(std::string_view text);
  ThreadId thread(std::uint32_t tid);
  StreamId stream(std::uint32_t device, std::uint32_t context, std::uint32_t number);
  ShapeId shape(const Shape& shape);
  // Returns an id for a record that the caller does not need deduplicated.
  std::uint32_t new_id() { return ++last_id_; }

  void add(const capture::Record& record);
  void flush();
  // Stops all writing, in the child of a fork.
  void abandon() noexcept;

  // Ends the segment if it began by `begun_by`, and deletes those that are no longer wanted.
  // Returns whether it ended one.
  bool end_segment(Instant begun_by);

  // Writes and flushes a notice. This function takes the lock itself.
  void report(Notice notice);

 private:
  std::mutex mutex_;
  capture::Writer writer_;
  std::optional<capture::SegmentWriter> segments_;
  std::optional<capture::Retention> retention_;
  StringMap<StringId> event_strings_;
  std::uint32_t event_strings_written_ = 0;
  std::uint32_t last_id_ = 0;
  std::size_t table_bytes_ = 0;
  StringMap<StringId> strings_;
  std::map<Shape, ShapeId> shapes_;
  std::unordered_map<std::uint32_t, ThreadId> threads_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, StreamId> streams_;

  void account_for_entry(std::size_t bytes);
  void use_segments(const auto& action);
};

}  // namespace warpmeter::collector

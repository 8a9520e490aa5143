// Makes a report out of another tool's events. Those repeat the process, thread, stream and shape
// that a report states once.
#pragma once

#include <map>

#include "report/profile.h"
#include "report/writer.h"

namespace warpmeter::readers {

class Builder {
 public:
  // `name` is the file's, for messages.
  explicit Builder(std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Stored at the end, so they can be filled in as they turn up.
  Run& run() { return run_; }
  Process& operator[](ProcessId id) { return processes_.at(id.value - 1); }

  // Each gives the same id for the same arguments.
  StringId string(std::string_view text);
  ProcessId process(std::uint32_t pid);
  ThreadId thread(ProcessId process, std::uint32_t tid);
  // A stream with no process goes to the file's main one: the first that made a call.
  StreamId stream(ProcessId process, std::uint32_t device, std::uint32_t context,
                  std::uint32_t number);
  ShapeId shape(const Shape& shape);

  // Settles which process that is, so ask late.
  ProcessId main_process();
  [[nodiscard]] const std::vector<Stream>& streams() const { return streams_; }
  [[nodiscard]] std::vector<ProcessId> processes() const;

  // Also stores the wait, if that is the call's job.
  void add(const ApiCall& call);
  template <class Row>
  void add(const Row& row) {
    if constexpr (IsGpuWork<Row> || std::is_same_v<Row, MeasuredLaunch>) has_cuda_ = true;
    if constexpr (std::is_same_v<Row, GraphRun>) ++graphs_;
    if constexpr (report::Spoolable<Row>) {
      spool_.add(row);
    } else {
      writer_.add(row);
    }
  }
  template <class Row>
  Id<Row> new_id() {
    return writer_.new_id<Row>();
  }

  // Counts something that had to be left out, for a warning: "events with no time".
  void leave_out(std::string_view what);
  // For what the reader itself keeps. Throws once that is more than any real file needs.
  void hold(std::size_t bytes);

  report::ReportSource finish();

 private:
  std::string name_;
  report::Writer writer_;
  report::Spool spool_;
  Run run_;
  std::vector<Process> processes_;
  std::vector<ProcessId> owners_;  // of the threads
  std::vector<Stream> streams_;
  std::unordered_map<std::uint32_t, ProcessId> process_ids_;
  std::map<std::pair<ProcessId, std::uint32_t>, ThreadId> thread_ids_;
  std::map<std::tuple<ProcessId, std::uint32_t, std::uint32_t, std::uint32_t>, StreamId>
      stream_ids_;
  std::map<Shape, ShapeId> shape_ids_;
  std::unordered_map<StringId, std::optional<SyncKind>> waits_;
  std::map<std::string, std::uint64_t, std::less<>> left_out_;
  ProcessId main_;
  StringId last_string_;
  std::uint64_t held_ = 0;
  std::uint64_t graphs_ = 0;
  bool has_cuda_ = false;
};

// "7", or "7.0" as it is after a trip through pandas.
std::optional<std::int64_t> parse_whole(std::string_view text);

// "(256, 1, 1)" or "256,1,1". What is absent is zero.
Dim3 parse_dim3(std::string_view text);

// The kind of copy or memory that nvprof and PyTorch abbreviate so: "HtoD", "Pageable".
CopyKind copy_kind_in(std::string_view name);
MemoryKind memory_kind_named(std::string_view name);

}  // namespace warpmeter::readers

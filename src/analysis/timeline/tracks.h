// A profile laid out in tracks, as a trace viewer draws it.
#pragma once

#include <deque>

#include "analysis/timeline/time_series.h"

namespace warpmeter::analysis {

// What an event was, as opposed to when. Many share one.
struct Label {
  enum class Kind : std::uint8_t {
    range,
    loose_range,
    mark,
    runtime_call,
    driver_call,
    kernel,
    copy,
    memset,
    graph
  };

  Kind kind = Kind::range;
  std::string_view name;  // of a range, a call or a kernel
  std::string_view domain;
  ShapeId shape;
  std::uint64_t bytes = 0;
  CopyKind direction = CopyKind::unknown;
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;

  auto operator<=>(const Label&) const = default;

  [[nodiscard]] bool is_call() const {
    return kind == Kind::runtime_call || kind == Kind::driver_call;
  }
  [[nodiscard]] bool is_work() const { return kind >= Kind::kernel; }
  // Transfers are called as PyTorch calls them: "Memcpy HtoD (Pageable -> Device)".
  [[nodiscard]] std::string title() const;
};

struct Slice {
  Instant start{};
  Instant end{};
  std::uint32_t label = 0;
  std::uint32_t correlation = 0;
  std::uint16_t lane = 0;   // within one, slices nest or are apart; on a stream, they are apart
  std::uint16_t depth = 0;  // how many of its lane it is inside
  bool timed = true;        // else it is a mark, or work with no duration
  bool in_graph = false;
  bool linked = false;  // a call whose work was recorded, or work whose call was
};

// A thread's ranges and calls, or a stream's work.
struct Track {
  ProcessId process;
  ThreadId thread;
  StreamId stream;
  std::string name;
  std::uint16_t lanes = 1;
  std::deque<Slice> slices;  // in order of their start, the outer first
};

// "python (rank 3 on node7)"
std::string title_of(const Process& process);
// "GPU 0 SMs Active"
std::string title_of(const report::Profile& profile, const Series& series);

// Its texts point into the profile.
struct Timeline {
  explicit Timeline(const report::Profile& profile);

  std::vector<Label> labels;
  std::deque<Track> tracks;  // by process: its threads, and then its streams
  std::vector<TimeSeries> counters;
  Interval extent;
};

}  // namespace warpmeter::analysis

// The records of timeline events: GPU work, CUDA calls and NVTX. model/context.h explains `fields`.
#pragma once

#include <concepts>

#include "model/context.h"
#include "model/kinds.h"

namespace warpmeter {

// The fields common to kernels, copies, memsets and graph launches.
struct GpuWork {
  Instant start;
  std::optional<Duration> duration;
  Timing timing = Timing::exact;
  StreamId stream;
  std::uint32_t correlation = 0;  // matches an ApiCall in the same process; 0 if there is no call
  std::optional<std::uint64_t> graph_node;

  [[nodiscard]] Instant end() const { return start + duration.value_or(Duration{}); }
  // Whether the work has both a start and a duration, and so can be put on a timeline.
  [[nodiscard]] bool placed() const { return duration && timing != Timing::unplaced; }

  // Never add a field here: in captures, it would shift the fields of every derived record.
  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("timing", self.timing);
    visit("stream", self.stream);
    visit("correlation", self.correlation);
    visit("graph_node", self.graph_node);
  }
};

// Returns a key that a call shares with the GPU work that it launched, unique across processes.
inline std::uint64_t launch_id(ProcessId process, std::uint32_t correlation) {
  return (std::uint64_t{process.value} << 32U) | correlation;
}

template <class T>
concept IsGpuWork = std::derived_from<T, GpuWork>;

struct Kernel : GpuWork {
  static constexpr std::string_view table = "kernels";
  ShapeId shape;
  // The duration of the instrumented kernel. In a report, a launch that has this has no `duration`.
  std::optional<Duration> probed_duration;

  static void fields(auto& self, auto&& visit) {
    GpuWork::fields(self, visit);
    visit("shape", self.shape);
    visit("probed_duration", self.probed_duration);
  }
};

// A copy, or a migration of unified memory.
struct Copy : GpuWork {
  static constexpr std::string_view table = "copies";
  std::uint64_t bytes = 0;  // 0 if another tool's file does not say
  CopyKind kind = CopyKind::unknown;
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;
  std::optional<std::uint32_t> source_device;
  std::optional<std::uint32_t> destination_device;
  std::optional<MigrationCause> migration_cause;
  std::optional<std::uint64_t> address;
  // Set only if the GPU made several copies of a batch as one. `bytes` is then their total.
  std::optional<std::uint32_t> copy_count;

  void set_count(std::uint64_t count) {
    if (count > 1 && count <= UINT32_MAX) copy_count = static_cast<std::uint32_t>(count);
  }

  static void fields(auto& self, auto&& visit) {
    GpuWork::fields(self, visit);
    visit("bytes", self.bytes);
    visit("kind", self.kind);
    visit("source", self.source);
    visit("destination", self.destination);
    visit("source_device", self.source_device);
    visit("destination_device", self.destination_device);
    visit("migration_cause", self.migration_cause);
    visit("address", self.address);
    visit("copy_count", self.copy_count);
  }
};

struct Memset : GpuWork {
  static constexpr std::string_view table = "memsets";
  std::uint64_t bytes = 0;  // 0 if another tool's file does not say
  std::uint32_t value = 0;
  MemoryKind memory = MemoryKind::unknown;

  static void fields(auto& self, auto&& visit) {
    GpuWork::fields(self, visit);
    visit("bytes", self.bytes);
    visit("value", self.value);
    visit("memory", self.memory);
  }
};

// A graph launch that another tool traced as a whole, without the work of its nodes.
struct GraphRun : GpuWork {
  static constexpr std::string_view table = "graph_runs";
};

struct ApiCall {
  static constexpr std::string_view table = "calls";
  Instant start;
  Duration duration{};
  ThreadId thread;
  std::uint32_t correlation = 0;
  StringId name;
  Api api = Api::runtime;
  std::uint32_t result = 0;
  StackId stack;

  [[nodiscard]] Instant end() const { return start + duration; }

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("thread", self.thread);
    visit("correlation", self.correlation);
    visit("name", self.name);
    visit("api", self.api);
    visit("result", self.result);
    visit("stack", self.stack);
  }
};

// A synchronisation. The context, stream and event are known only with --all-calls.
struct Sync {
  static constexpr std::string_view table = "syncs";
  Instant start;
  Duration duration{};
  ProcessId process;
  std::uint32_t correlation = 0;
  SyncKind kind = SyncKind::unknown;
  std::optional<std::uint32_t> context;
  std::optional<std::uint32_t> stream_number;
  std::optional<std::uint32_t> event;

  [[nodiscard]] Instant end() const { return start + duration; }

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("process", self.process);
    visit("correlation", self.correlation);
    visit("kind", self.kind);
    visit("context", self.context);
    visit("stream_number", self.stream_number);
    visit("event", self.event);
  }
};

// An NVTX mark or range.
struct NvtxEvent {
  static constexpr std::string_view table = "annotations";
  Instant start;
  std::optional<Instant> end;  // unset for a mark, and for a range that was never closed
  NvtxStyle style = NvtxStyle::mark;
  ThreadId thread;
  ThreadId end_thread;  // set only if a different thread closed the range
  StringId domain;      // unset for the default domain
  StringId text;
  std::uint32_t category = 0;
  std::optional<std::uint32_t> color;
  StringId arguments;  // a JSON object: the event's payload, or its arguments in a Chrome trace

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("end", self.end);
    visit("style", self.style);
    visit("thread", self.thread);
    visit("end_thread", self.end_thread);
    visit("domain", self.domain);
    visit("text", self.text);
    visit("category", self.category);
    visit("color", self.color);
    visit("arguments", self.arguments);
  }
};

// A capture stores the two ends of an NVTX range separately, so that a range that a crash leaves
// open is not lost. Import joins them into one NvtxEvent.
struct RangeBegin {
  std::uint64_t range = 0;
  NvtxEvent annotation;

  static void fields(auto& self, auto&& visit) {
    visit("range", self.range);
    NvtxEvent::fields(self.annotation, visit);
  }
};

struct RangeEnd {
  std::uint64_t range = 0;
  Instant time;
  ThreadId thread;

  static void fields(auto& self, auto&& visit) {
    visit("range", self.range);
    visit("time", self.time);
    visit("thread", self.thread);
  }
};

// A process opened or closed a capture window.
struct WindowEdge {
  static constexpr std::string_view table = "window_edges";
  Instant time;
  ProcessId process;
  bool opened = false;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("opened", self.opened);
  }
};

}  // namespace warpmeter

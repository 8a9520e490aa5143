// The records that say what happened. context.h explains `fields`.
#pragma once

#include <concepts>

#include "model/context.h"
#include "model/kinds.h"

namespace warpmeter {

// What kernels, copies and memsets share.
struct GpuWork {
  Instant start{};
  std::optional<Duration> duration;
  Timing timing = Timing::exact;
  StreamId stream;
  std::uint32_t correlation = 0;  // that of the Call, in the same process; 0 if there was none
  std::optional<std::uint64_t> graph_node;

  [[nodiscard]] Instant end() const { return start + duration.value_or(Duration{}); }
  // Whether it has a place and a length on the timeline.
  [[nodiscard]] bool placed() const { return duration && timing != Timing::unplaced; }

  // Closed: a field added here would move those of the records below.
  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("timing", self.timing);
    visit("stream", self.stream);
    visit("correlation", self.correlation);
    visit("graph_node", self.graph_node);
  }
};

// Shared by a call and its work, and by no others.
inline std::uint64_t launch_id(ProcessId process, std::uint32_t correlation) {
  return (std::uint64_t{process.value} << 32U) | correlation;
}

template <class T>
concept IsGpuWork = std::derived_from<T, GpuWork>;

struct Kernel : GpuWork {
  static constexpr std::string_view table = "kernels";
  ShapeId shape;
  // How long it took with probes in it. In a report, such a launch has no `duration`.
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
  std::uint64_t bytes = 0;
  CopyKind kind = CopyKind::unknown;
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;
  std::optional<std::uint32_t> source_device;
  std::optional<std::uint32_t> destination_device;
  std::optional<MigrationCause> migration_cause;
  std::optional<std::uint64_t> address;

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
  }
};

struct Memset : GpuWork {
  static constexpr std::string_view table = "memsets";
  std::uint64_t bytes = 0;
  std::uint32_t value = 0;
  MemoryKind memory = MemoryKind::unknown;

  static void fields(auto& self, auto&& visit) {
    GpuWork::fields(self, visit);
    visit("bytes", self.bytes);
    visit("value", self.value);
    visit("memory", self.memory);
  }
};

// One launch of a graph, where a tool recorded that and not the work inside it.
struct GraphRun : GpuWork {
  static constexpr std::string_view table = "graph_runs";
};

struct ApiCall {
  static constexpr std::string_view table = "calls";
  Instant start{};
  Duration duration{};
  ThreadId thread;
  std::uint32_t correlation = 0;
  StringId name;
  Api api = Api::runtime;
  std::uint32_t result = 0;

  [[nodiscard]] Instant end() const { return start + duration; }

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("thread", self.thread);
    visit("correlation", self.correlation);
    visit("name", self.name);
    visit("api", self.api);
    visit("result", self.result);
  }
};

// A wait for the GPU. What it waited for is known only if all calls were recorded.
struct Sync {
  static constexpr std::string_view table = "syncs";
  Instant start{};
  Duration duration{};
  ProcessId process;
  std::uint32_t correlation = 0;
  SyncKind kind = SyncKind::unknown;
  std::optional<std::uint32_t> context;
  std::optional<std::uint32_t> stream_number;
  std::optional<std::uint32_t> event;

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

struct Allocation {
  static constexpr std::string_view table = "allocations";
  Instant time{};
  ProcessId process;
  std::uint32_t correlation = 0;
  bool freed = false;
  MemoryKind memory = MemoryKind::unknown;
  std::uint32_t device = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("correlation", self.correlation);
    visit("freed", self.freed);
    visit("memory", self.memory);
    visit("device", self.device);
    visit("address", self.address);
    visit("bytes", self.bytes);
  }
};

// An NVTX mark or range.
struct NvtxEvent {
  static constexpr std::string_view table = "annotations";
  Instant start{};
  std::optional<Instant> end;  // none for a mark, and for a range that was never closed
  NvtxStyle style = NvtxStyle::mark;
  ThreadId thread;
  ThreadId end_thread;  // only if another thread closed it
  StringId domain;      // none for the default domain
  StringId text;
  std::uint32_t category = 0;
  std::optional<std::uint32_t> color;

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
  }
};

// A process began or ceased to record.
struct WindowEdge {
  static constexpr std::string_view table = "window_edges";
  Instant time{};
  ProcessId process;
  bool opened = false;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("opened", self.opened);
  }
};

}  // namespace warpmeter

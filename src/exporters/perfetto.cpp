#include <array>
#include <bit>
#include <set>

#include "analysis/memory/memory_tracks.h"
#include "analysis/timeline/tracks.h"
#include "base/format.h"
#include "base/text.h"
#include "exporters/exporters.h"
#include "exporters/protobuf.h"
#include "report/merge.h"

namespace warpmeter::exporters {
namespace {

// Field numbers and enum values from perfetto_trace.proto.
namespace trace {
constexpr int packet = 1;
}
namespace packet {
constexpr int timestamp = 8, sequence = 10, event = 11, interned = 12, flags = 13, descriptor = 60;
constexpr int state_cleared = 1, needs_state = 2;
}  // namespace packet
namespace descriptor {
constexpr int uuid = 1, name = 2, process = 3, thread = 4, parent = 5, counter = 8;
constexpr int pid = 1, tid = 2, thread_name = 5, process_name = 6, unit_name = 6;
}  // namespace descriptor
namespace event {
constexpr int annotation = 4, type = 9, name_id = 10, track = 11, category = 22, value = 44,
              flow = 47;
constexpr int begin = 1, end = 2, instant = 3, counter = 4;
}  // namespace event
namespace interned {
constexpr int event_names = 2, annotation_names = 3, annotation_strings = 29, id = 1, name = 2;
}
namespace annotation {
constexpr int name_id = 1, uint_value = 3, string_value = 6, string_id = 17;
}

enum Annotation : std::uint8_t {
  correlation = 1,
  bytes,
  grid,
  block,
  registers,
  shared_memory,
  call_stack,
  event_arguments
};
constexpr std::array annotation_labels{
    "correlation",          "bytes",         "grid",  "block",
    "registers per thread", "shared memory", "stack", "arguments"};

class PerfettoWriter {
 public:
  PerfettoWriter(const report::Profile& profile, NewFile& out)
      : profile_(profile),
        out_(out),
        sites_(profile),
        timeline_(profile, &sites_, analysis::Timeline::Arguments::kept),
        pids_(report::distinct_pids(profile)) {}

  void write() {
    write_packet(Message().varint(packet::flags, packet::state_cleared));
    for (std::uint64_t id = 0; const char* name : annotation_labels)
      intern(interned::annotation_names, ++id, name);
    for (std::uint64_t id = 0; const auto& label : timeline_.labels)
      intern(interned::event_names, ++id, label.title());
    intern_stacks();
    profile_.each<Process>([&](const Process& process) {
      const Message process_descriptor =
          Message()
              .varint(descriptor::pid, pids_[process.id])
              .string(descriptor::process_name, printable(analysis::title_of(process)));
      processes_[process.id] = add_track(Message().nested(descriptor::process, process_descriptor));
    });
    for (const analysis::Track& track : timeline_.tracks) write_track(track);
    for (const auto& [series, samples] : timeline_.time_series) {
      write_counter(series.process, analysis::title_of(profile_, series),
                    profile_.text(series.unit), samples);
    }
    for (const analysis::MemoryTrack& track : analysis::memory_tracks(profile_, timeline_.extent))
      write_counter(track.process, track.name, "bytes", track.samples);
  }

 private:
  void write_counter(ProcessId process, std::string_view name, std::string_view unit,
                     const std::vector<std::pair<Instant, double>>& samples) {
    const std::uint64_t track = add_track(
        child_of(process, name)
            .nested(descriptor::counter, Message().string(descriptor::unit_name, printable(unit))));
    for (const auto& [time, value] : samples) {
      add_event(time, track, event::counter,
                Message().fixed64(event::value, std::bit_cast<std::uint64_t>(value)));
    }
  }

  void write_packet(Message content) {
    out_.write(Message().nested(trace::packet, content.varint(packet::sequence, 1)).bytes());
  }

  // Protobuf strings must be valid UTF-8, hence `printable`.
  void intern(int kind, std::uint64_t id, std::string_view name, std::string_view kept = {}) {
    const Message entry =
        Message().varint(interned::id, id).string(interned::name, printable(name, kept));
    write_packet(Message()
                     .nested(packet::interned, Message().nested(kind, entry))
                     .varint(packet::flags, packet::needs_state));
  }

  // A stack is text, with the innermost frame first.
  void intern_stacks() {
    std::set<StackId> stacks;
    for (const auto& label : timeline_.labels) {
      if (!label.stack || !stacks.insert(label.stack).second) continue;
      Words frames;
      for (const StackId frame : sites_.frames_of(label.stack))
        frames.push_back(printable(sites_.title_of(frame)));
      std::ranges::reverse(frames);
      intern(interned::annotation_strings, label.stack.value, join(frames, "\n"), "\n");
    }
  }

  std::uint64_t add_track(Message track) {
    write_packet(
        Message().nested(packet::descriptor, track.varint(descriptor::uuid, ++last_uuid_)));
    return last_uuid_;
  }

  Message child_of(ProcessId process, std::string_view name) {
    Message track = Message().string(descriptor::name, printable(name));
    return processes_.contains(process) ? track.varint(descriptor::parent, processes_[process])
                                        : track;
  }

  // Perfetto's timestamps are unsigned, so a timeline that starts before zero is shifted.
  void add_event(Instant time, std::uint64_t track, int type, Message content = {}) {
    write_packet(
        Message()
            .varint(packet::timestamp, (time - std::min(timeline_.extent.start, Instant{})).count())
            .nested(packet::event, content.varint(event::type, type).varint(event::track, track))
            .varint(packet::flags, packet::needs_state));
  }

  std::uint64_t add_thread_track(const analysis::Track& track) {
    const std::uint32_t pid = pids_[track.process];
    const std::uint32_t tid = profile_[track.thread].tid;
    const bool is_main_thread = tid == profile_[track.process].pid;
    // Perfetto assumes that a thread id is unique in the whole trace.
    const bool unique = tid != 0 && tid <= INT32_MAX && pid == profile_[track.process].pid &&
                        tids_.insert(tid).second;
    if (!is_main_thread && !unique) return add_track(child_of(track.process, track.name));
    return add_track(Message().nested(descriptor::thread,
                                      Message()
                                          .varint(descriptor::pid, pid)
                                          .varint(descriptor::tid, is_main_thread ? pid : tid)
                                          .string(descriptor::thread_name, printable(track.name))));
  }

  void write_track(const analysis::Track& track) {
    struct Lane {
      std::uint64_t uuid = 0;
      std::vector<Instant> open;
    };
    std::vector<Lane> lanes(track.lanes);
    for (Lane& lane : lanes) {
      lane.uuid = track.thread && !track.has_samples && &lane == lanes.data()
                      ? add_thread_track(track)
                      : add_track(child_of(track.process, track.name));
    }
    const auto close = [&](Lane& lane, std::size_t depth) {
      for (; lane.open.size() > depth; lane.open.pop_back())
        add_event(lane.open.back(), lane.uuid, event::end);
    };
    for (const analysis::Slice& slice : track.slices) {
      Lane& lane = lanes[slice.lane];
      close(lane, slice.depth);
      add_event(slice.start, lane.uuid, slice.timed ? event::begin : event::instant,
                event_of(track, slice));
      if (slice.timed) lane.open.push_back(slice.end);
    }
    for (Lane& lane : lanes) close(lane, 0);
  }

  // A flow links an API call to each piece of GPU work that it launched.
  [[nodiscard]] Message event_of(const analysis::Track& track, const analysis::Slice& slice) const {
    const analysis::Label& label = timeline_.labels[slice.label];
    Message content = Message().varint(event::name_id, slice.label + 1);
    const auto annotate = [&](Annotation name, Message value) {
      content.nested(event::annotation, value.varint(annotation::name_id, name));
    };
    const auto annotate_integer = [&](Annotation name, std::uint64_t value) {
      annotate(name, Message().varint(annotation::uint_value, value));
    };
    const auto annotate_dim3 = [&](Annotation name, Dim3 value) {
      annotate(name, Message().string(annotation::string_value,
                                      sformat("{},{},{}", value.x, value.y, value.z)));
    };
    if (!label.domain.empty()) content.string(event::category, printable(label.domain));
    if (slice.linked) content.fixed64(event::flow, launch_id(track.process, slice.correlation));
    if (slice.correlation != 0) annotate_integer(correlation, slice.correlation);
    if (label.stack)
      annotate(call_stack, Message().varint(annotation::string_id, label.stack.value));
    if (!label.arguments.empty())
      annotate(event_arguments,
               Message().string(annotation::string_value, printable(label.arguments)));
    if (label.bytes != 0) annotate_integer(bytes, label.bytes);
    if (const Shape& shape = profile_[label.shape]; shape.grid.x != 0) {
      annotate_dim3(grid, shape.grid);
      annotate_dim3(block, shape.block);
      annotate_integer(registers, shape.registers);
      annotate_integer(shared_memory, shape.shared());
    }
    return content;
  }

  const report::Profile& profile_;
  NewFile& out_;
  analysis::CallSites sites_;
  analysis::Timeline timeline_;
  std::unordered_map<ProcessId, std::uint32_t> pids_;
  std::unordered_map<ProcessId, std::uint64_t> processes_;
  std::set<std::uint32_t> tids_;
  std::uint64_t last_uuid_ = 0;
};

}  // namespace

void write_perfetto(const report::Profile& profile, NewFile& out) {
  PerfettoWriter(profile, out).write();
}

}  // namespace warpmeter::exporters

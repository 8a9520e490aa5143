#include <array>
#include <bit>
#include <set>

#include "analysis/timeline/tracks.h"
#include "base/format.h"
#include "base/text.h"
#include "exporters/exporters.h"
#include "exporters/protobuf.h"
#include "report/merge.h"

namespace warpmeter::exporters {
namespace {

// The fields' numbers in perfetto_trace.proto.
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
constexpr int event_names = 2, annotation_names = 3, id = 1, name = 2;
}
namespace annotation {
constexpr int name_id = 1, number = 3, text = 6;
}

enum Detail : std::uint8_t { correlation = 1, bytes, grid, block, registers, shared_memory };
constexpr std::array detail_names{"correlation",          "bytes",        "grid", "block",
                                  "registers per thread", "shared memory"};

class PerfettoWriter {
 public:
  PerfettoWriter(const report::Profile& profile, NewFile& out)
      : profile_(profile), out_(out), timeline_(profile), pids_(report::distinct_pids(profile)) {}

  void write() {
    add(Message().number(packet::flags, packet::state_cleared));
    for (std::uint64_t id = 0; const char* name : detail_names)
      intern(interned::annotation_names, ++id, name);
    for (std::uint64_t id = 0; const auto& label : timeline_.labels)
      intern(interned::event_names, ++id, label.title());
    profile_.each<Process>([&](const Process& process) {
      const Message about =
          Message()
              .number(descriptor::pid, pids_[process.id])
              .text(descriptor::process_name, printable(analysis::title_of(process)));
      processes_[process.id] = describe(Message().nested(descriptor::process, about));
    });
    for (const analysis::Track& track : timeline_.tracks) write_track(track);
    for (const auto& [series, samples] : timeline_.counters) {
      const std::uint64_t track = describe(
          child_of(series.process, analysis::title_of(profile_, series))
              .nested(descriptor::counter, Message().text(descriptor::unit_name,
                                                          printable(profile_.text(series.unit)))));
      for (const auto& [time, value] : samples) {
        add_event(time, track, event::counter,
                  Message().fixed(event::value, std::bit_cast<std::uint64_t>(value)));
      }
    }
  }

 private:
  void add(Message content) {
    out_.write(Message().nested(trace::packet, content.number(packet::sequence, 1)).bytes());
  }

  // Protobuf's texts must be UTF-8.
  void intern(int kind, std::uint64_t id, std::string_view name) {
    const Message entry = Message().number(interned::id, id).text(interned::name, printable(name));
    add(Message()
            .nested(packet::interned, Message().nested(kind, entry))
            .number(packet::flags, packet::needs_state));
  }

  std::uint64_t describe(Message track) {
    add(Message().nested(packet::descriptor, track.number(descriptor::uuid, ++last_uuid_)));
    return last_uuid_;
  }

  Message child_of(ProcessId process, std::string_view name) {
    Message track = Message().text(descriptor::name, printable(name));
    return processes_.contains(process) ? track.number(descriptor::parent, processes_[process])
                                        : track;
  }

  // Perfetto has no times before zero.
  void add_event(Instant time, std::uint64_t track, int type, Message content = {}) {
    add(Message()
            .number(packet::timestamp, (time - std::min(timeline_.extent.start, Instant{})).count())
            .nested(packet::event, content.number(event::type, type).number(event::track, track))
            .number(packet::flags, packet::needs_state));
  }

  std::uint64_t describe_thread(const analysis::Track& track) {
    const std::uint32_t pid = pids_[track.process];
    const std::uint32_t tid = profile_[track.thread].tid;
    const bool main = tid == profile_[track.process].pid;
    // Perfetto takes a thread's id to be the only one in the trace.
    const bool unique = tid != 0 && tid <= INT32_MAX && pid == profile_[track.process].pid &&
                        tids_.insert(tid).second;
    if (!main && !unique) return describe(child_of(track.process, track.name));
    return describe(Message().nested(descriptor::thread,
                                     Message()
                                         .number(descriptor::pid, pid)
                                         .number(descriptor::tid, main ? pid : tid)
                                         .text(descriptor::thread_name, printable(track.name))));
  }

  void write_track(const analysis::Track& track) {
    struct Lane {
      std::uint64_t uuid = 0;
      std::vector<Instant> open;
    };
    std::vector<Lane> lanes(track.lanes);
    for (Lane& lane : lanes) {
      lane.uuid = track.thread && &lane == lanes.data()
                      ? describe_thread(track)
                      : describe(child_of(track.process, track.name));
    }
    const auto close = [&](Lane& lane, std::size_t depth) {
      for (; lane.open.size() > depth; lane.open.pop_back())
        add_event(lane.open.back(), lane.uuid, event::end);
    };
    for (const analysis::Slice& slice : track.slices) {
      Lane& lane = lanes[slice.lane];
      close(lane, slice.depth);
      add_event(slice.start, lane.uuid, slice.timed ? event::begin : event::instant,
                content_of(track, slice));
      if (slice.timed) lane.open.push_back(slice.end);
    }
    for (Lane& lane : lanes) close(lane, 0);
  }

  // A flow goes from a call through each piece of its work.
  [[nodiscard]] Message content_of(const analysis::Track& track,
                                   const analysis::Slice& slice) const {
    const analysis::Label& label = timeline_.labels[slice.label];
    Message content = Message().number(event::name_id, slice.label + 1);
    const auto note = [&](Detail name, Message value) {
      content.nested(event::annotation, value.number(annotation::name_id, name));
    };
    const auto note_number = [&](Detail name, std::uint64_t value) {
      note(name, Message().number(annotation::number, value));
    };
    const auto note_extent = [&](Detail name, Dim3 value) {
      note(name, Message().text(annotation::text, sformat("{},{},{}", value.x, value.y, value.z)));
    };
    if (!label.domain.empty()) content.text(event::category, printable(label.domain));
    if (slice.linked) content.fixed(event::flow, launch_id(track.process, slice.correlation));
    if (slice.correlation != 0) note_number(correlation, slice.correlation);
    if (label.bytes != 0) note_number(bytes, label.bytes);
    if (const Shape& shape = profile_[label.shape]; shape.grid.x != 0) {
      note_extent(grid, shape.grid);
      note_extent(block, shape.block);
      note_number(registers, shape.registers);
      note_number(shared_memory, shape.shared());
    }
    return content;
  }

  const report::Profile& profile_;
  NewFile& out_;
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

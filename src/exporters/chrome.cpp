#include <array>
#include <utility>

#include "analysis/memory/memory_tracks.h"
#include "analysis/timeline/tracks.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "exporters/exporters.h"
#include "report/merge.h"

namespace warpmeter::exporters {
namespace {

using analysis::Label;
using analysis::Slice;
using analysis::Track;

// Formats with integer arithmetic, since a double would lose nanoseconds after a hundred days.
std::string microseconds(Duration time) {
  const std::int64_t magnitude = std::abs(time.count());
  return sformat("{}{}.{:03}", time.count() < 0 ? "-" : "", magnitude / 1000, magnitude % 1000);
}

std::string_view category_of(const Label& label) {
  constexpr std::array categories{"user_annotation", "user_annotation", "user_annotation",
                                  "cuda_runtime",    "cuda_driver",     "sample",
                                  "sample",          "kernel",          "gpu_memcpy",
                                  "gpu_memset",      "gpu_graph"};
  return label.domain.empty() ? categories.at(static_cast<std::size_t>(label.kind)) : label.domain;
}

class ChromeWriter {
 public:
  ChromeWriter(const report::Profile& profile, NewFile& out)
      : profile_(profile),
        out_(out),
        timeline_(profile, nullptr, analysis::Timeline::Arguments::kept),
        pids_(report::distinct_pids(profile)) {
    for (const Label& label : timeline_.labels) {
      label_json_.push_back({sformat(R"("cat":{},"name":{})", json_string(category_of(label)),
                                     json_string(label.title())),
                             arguments_of(label)});
    }
  }

  void write() {
    out_.write(
        sformat(R"({{"exporter":"warpmeter","displayTimeUnit":"ns","baseTimeNanoseconds":{},)",
                profile_.started().count()));
    write_devices();
    out_.write("\n\"traceEvents\":[");
    profile_.each<Process>([&](const Process& process) {
      write_event(sformat(
          R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{},"host":{}{}}})",
          pids_[process.id], json_string(analysis::title_of(process)), json_string(process.host),
          process.rank ? sformat(R"(,"rank":{})", *process.rank) : ""));
    });
    for (const Track& track : timeline_.tracks) write_track(track);
    for (const auto& [series, samples] : timeline_.time_series)
      write_counter(series.process, analysis::title_of(profile_, series), samples);
    for (const analysis::MemoryTrack& track : analysis::memory_tracks(profile_, timeline_.extent))
      write_counter(track.process, track.name + " (B)", track.samples);
    out_.write("\n]}\n");
  }

 private:
  // The JSON members that all the events of one label share.
  struct LabelJson {
    std::string category_and_name;
    std::string arguments;
  };

  [[nodiscard]] std::string arguments_of(const Label& label) const {
    if (!label.arguments.empty()) return R"(,"args":)" + checked_json_object(label.arguments);
    if (label.bytes > 0) return sformat(R"(,"bytes":{})", label.bytes);
    if (!label.shape) return "";
    const Shape& shape = profile_[label.shape];
    return sformat(
        R"(,"grid":[{},{},{}],"block":[{},{},{}],"registers per thread":{},"shared memory":{})",
        shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z,
        shape.registers, shape.shared());
  }

  void write_event(std::string_view members) {
    out_.write(std::exchange(first_, false) ? "\n{" : ",\n{");
    out_.write(members);
    out_.write("}");
  }

  void write_counter(ProcessId process, std::string_view title,
                     const std::vector<std::pair<Instant, double>>& samples) {
    const std::string name = json_string(title);
    for (const auto& [time, value] : samples) {
      write_event(sformat(R"("ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{}}})", name,
                          pids_[process], microseconds(time.time_since_epoch()), value));
    }
  }

  void write_devices() {
    std::vector<std::string> devices;
    profile_.each<Device>([&](const Device& device) {
      devices.push_back(sformat(
          R"({{"process":{},"id":{},"uuid":{},"name":{},"computeMajor":{},"computeMinor":{},"numSms":{},"totalGlobalMem":{}}})",
          pids_[device.process], device.ordinal, json_string(device.uuid), json_string(device.name),
          device.compute_major, device.compute_minor, device.sm_count, device.memory_bytes));
    });
    out_.write(sformat("\n\"deviceProperties\":[{}],", join(devices, ",\n")));
  }

  // The format has only threads, so each lane of a stream is written as a thread of its process.
  void write_track(const Track& track) {
    const std::uint32_t pid = pids_[track.process];
    const std::uint32_t recorded_tid = profile_[track.thread].tid;
    const std::uint32_t tid = recorded_tid == profile_[track.process].pid ? pid : recorded_tid;
    std::vector<std::string> lane_ids;
    for (int lane = 0; lane < (track.thread ? 1 : track.lanes); ++lane) {
      lane_ids.push_back(
          sformat(R"("pid":{},"tid":{})", pid, track.thread ? tid : ++last_stream_tid_));
      write_event(sformat(R"("ph":"M","name":"thread_name",{},"args":{{"name":{}}})",
                          lane_ids.back(), json_string(track.name)));
    }
    const Stream& stream = profile_[track.stream];
    const std::string stream_arguments =
        track.thread ? ""
                     : sformat(R"(,"process":{},"device":{},"context":{},"stream":{})", pid,
                               stream.device, stream.context, stream.number);
    for (const Slice& slice : track.slices)
      write_slice(track, slice, lane_ids[track.thread ? 0 : slice.lane], stream_arguments);
  }

  void write_slice(const Track& track, const Slice& slice, std::string_view ids,
                   std::string_view stream_arguments) {
    const Label& label = timeline_.labels[slice.label];
    const auto& [category_and_name, arguments] = label_json_[slice.label];
    const std::string start = microseconds(slice.start.time_since_epoch());
    if (label.kind == Label::Kind::start_end_range) {
      write_event(sformat(R"("ph":"b",{},{},"ts":{},"id":{}{})", category_and_name, ids, start,
                          ++last_range_, arguments));
      return write_event(sformat(R"("ph":"e",{},{},"ts":{},"id":{})", category_and_name, ids,
                                 microseconds(slice.end.time_since_epoch()), last_range_));
    }
    std::string event = slice.timed
                            ? sformat(R"("ph":"X",{},{},"ts":{},"dur":{})", category_and_name, ids,
                                      start, microseconds(slice.end - slice.start))
                            : sformat(R"("ph":"i",{},{},"ts":{})", category_and_name, ids, start);
    if (label.is_call() || label.is_work()) {
      event += sformat(R"(,"args":{{"correlation":{}{}{}{}}})", slice.correlation, stream_arguments,
                       arguments, slice.in_graph ? R"(,"in graph":1)" : "");
    } else {
      event += arguments;
    }
    write_event(event);
    if (!slice.linked) return;
    write_event(sformat(R"({},"cat":"ac2g","name":"ac2g",{},"ts":{},"id":{})",
                        track.thread ? R"("ph":"s")" : R"("ph":"f","bp":"e")", ids, start,
                        launch_id(track.process, slice.correlation)));
  }

  const report::Profile& profile_;
  NewFile& out_;
  analysis::Timeline timeline_;
  std::unordered_map<ProcessId, std::uint32_t> pids_;
  std::vector<LabelJson> label_json_;
  bool first_ = true;
  std::uint32_t last_stream_tid_ = 100'000'000;
  std::uint64_t last_range_ = 0;
};

}  // namespace

void write_chrome(const report::Profile& profile, NewFile& out) {
  ChromeWriter(profile, out).write();
}

}  // namespace warpmeter::exporters

#include "tables/gpu_trace.h"

#include <map>
#include <memory>

#include "analysis/timeline/ranges.h"
#include "base/format.h"
#include "model/names.h"

namespace warpmeter::tables {
namespace {

using report::Profile;

// What a piece of work was, as opposed to when. Many share one.
struct Subject {
  ShapeId shape;  // none for a transfer
  std::uint64_t bytes = 0;
  std::optional<CopyKind> copy;  // none for a memset
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;
  bool graph = false;

  auto operator<=>(const Subject&) const = default;
};

Subject subject_of(const Kernel& kernel) { return {.shape = kernel.shape}; }
Subject subject_of(const GraphRun&) { return {.graph = true}; }
Subject subject_of(const Memset& set) { return {.bytes = set.bytes, .source = set.memory}; }
Subject subject_of(const Copy& copy) {
  return {{}, copy.bytes, copy.kind, copy.source, copy.destination};
}

struct Operation {
  Instant start{};
  Duration duration{};
  StreamId stream;
  std::uint32_t correlation = 0;
  std::uint32_t subject = 0;
  Timing timing = Timing::exact;
  bool timed = false;
};
static_assert(sizeof(Operation) == 32, "millions are held at once");

analysis::Cell number_if(bool known, std::int64_t number) {
  return known ? analysis::Cell{number} : analysis::Cell{};
}
analysis::Cell unless_zero(std::int64_t number) { return number_if(number != 0, number); }
analysis::Cell text(std::string_view words) { return std::string(words); }

class Trace {
 public:
  explicit Trace(const Profile& profile) : profile_(profile) {
    std::map<Subject, std::uint32_t> numbers;
    profile.for_each_work([&](const auto& work) {
      const auto [entry, added] = numbers.try_emplace(subject_of(work), subjects_.size());
      if (added) subjects_.push_back(entry->first);
      operations_.push_back({work.start, work.duration.value_or(Duration{}), work.stream,
                             work.correlation, entry->second, work.timing,
                             work.duration.has_value()});
    });
    std::ranges::sort(operations_, {}, [](const Operation& operation) {
      return std::tuple(operation.start, operation.correlation, operation.stream);
    });
  }

  [[nodiscard]] std::size_t size() const { return operations_.size(); }

  [[nodiscard]] analysis::Row what_ran(std::size_t index) const {
    const Operation& operation = operations_[index];
    const Subject& subject = subjects_[operation.subject];
    const Stream& stream = profile_[operation.stream];
    analysis::Row row = times(operation);
    row.push_back(unless_zero(operation.correlation));
    add_shape(row, subject);
    add_transfer(row, operation, subject);
    row.insert(row.end(), {device(stream), unless_zero(stream.context), analysis::Missing{},
                           unless_zero(stream.number), name(subject)});
    return row;
  }

  [[nodiscard]] analysis::Row who_asked(std::size_t index, analysis::Launches& launches,
                                        const std::vector<analysis::RangeName>& ranges) const {
    const Operation& operation = operations_[index];
    const Stream& stream = profile_[operation.stream];
    analysis::Row row = times(operation);
    row.insert(row.end(), {text(label(operation.timing)), unless_zero(profile_[stream.process].pid),
                           unless_zero(operation.correlation)});
    if (const analysis::Launch* launch =
            find_launch(launches, stream.process, operation.correlation)) {
      row.insert(row.end(),
                 {unless_zero(profile_[launch->thread].tid),
                  text(call_name(profile_.text(launch->call))), to_nanoseconds(launch->called),
                  launch->range != 0 ? ranges[launch->range].qualified() : analysis::Cell{}});
    } else {
      row.resize(row.size() + 4);
    }
    row.insert(row.end(),
               {device(stream), unless_zero(stream.number), name(subjects_[operation.subject])});
    return row;
  }

 private:
  static analysis::Row times(const Operation& operation) {
    return {number_if(operation.timed && operation.timing != Timing::unplaced,
                      to_nanoseconds(operation.start)),
            number_if(operation.timed, operation.duration.count())};
  }

  void add_shape(analysis::Row& row, const Subject& subject) const {
    if (!subject.shape) return row.resize(row.size() + 9);
    const Shape& shape = profile_[subject.shape];
    for (const std::int64_t number : {shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                                      shape.block.y, shape.block.z, shape.registers}) {
      row.push_back(unless_zero(number));
    }
    row.insert(row.end(), {analysis::megabytes(shape.static_shared),
                           analysis::megabytes(shape.dynamic_shared)});
  }

  static void add_transfer(analysis::Row& row, const Operation& operation, const Subject& subject) {
    if (subject.shape || subject.graph) return row.resize(row.size() + 4);
    const auto bytes = static_cast<double>(subject.bytes);
    const double seconds = to_seconds(operation.duration);
    row.insert(row.end(), {analysis::megabytes(bytes),
                           seconds > 0 ? analysis::megabytes(bytes / seconds) : analysis::Cell{},
                           text(label(subject.source)),
                           subject.copy ? text(label(subject.destination)) : analysis::Cell{}});
  }

  [[nodiscard]] analysis::Cell device(const Stream& stream) const {
    return sformat("{} ({})", profile_.device_of(stream).name, stream.device);
  }

  [[nodiscard]] analysis::Cell name(const Subject& subject) const {
    if (subject.shape) return text(profile_.text(profile_[subject.shape].name));
    if (subject.graph) return text(analysis::graph_name);
    return subject.copy ? analysis::operation_name(*subject.copy) : text(analysis::memset_name);
  }

  const Profile& profile_;
  std::deque<Operation> operations_;
  std::vector<Subject> subjects_;
};

}  // namespace

analysis::Table cuda_gpu_trace(const Profile& profile) {
  const auto trace = std::make_shared<Trace>(profile);
  return {{"Start (ns)",   "Duration (ns)",
           "CorrId",       "GrdX",
           "GrdY",         "GrdZ",
           "BlkX",         "BlkY",
           "BlkZ",         "Reg/Trd",
           "StcSMem (MB)", "DymSMem (MB)",
           "Bytes (MB)",   "Throughput (MB/s)",
           "SrcMemKd",     "DstMemKd",
           "Device",       "Ctx",
           "GreenCtx",     "Strm",
           "Name"},
          trace->size(),
          [trace](std::size_t index) { return trace->what_ran(index); }};
}

analysis::Table gpu_work_trace(const Profile& profile) {
  const auto launches = std::make_shared<analysis::Launches>(analysis::read_launches(profile));
  analysis::Ranges ranges(profile);
  ranges.follow_autograd(profile, *launches);
  auto names = std::move(ranges).assign_innermost_ranges(*launches);
  const auto trace = std::make_shared<Trace>(profile);
  return {{"Start (ns)", "Duration (ns)", "Timing", "PID", "CorrId", "TID", "Call",
           "Call Start (ns)", "Range", "Device", "Strm", "Name"},
          trace->size(),
          [trace, launches, names = std::move(names)](std::size_t index) {
            return trace->who_asked(index, *launches, names);
          }};
}

}  // namespace warpmeter::tables

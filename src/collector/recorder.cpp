#include "collector/recorder.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/format.h"
#include "base/private_descriptors.h"
#include "collector/guard.h"
#include "model/rank.h"

namespace warpmeter::collector {
namespace {

// A program can generate any number of distinct names and grids. When the tables of strings and
// shapes reach this size they are cleared, and entries that recur are written again.
constexpr std::size_t max_table_bytes = std::size_t{16} << 20U;
constexpr std::size_t entry_overhead_bytes = 128;

std::optional<std::string> read_name(const Path& path) {
  std::optional<std::string> name;
  PrivateDescriptorThread().run([&] { name = read_line(path); });
  return name;
}

}  // namespace

Recorder::Recorder(const capture::Settings& settings)
    : writer_(settings.directory, std::to_string(::getpid()), settings.origin) {
  add(Process{.id = process,
              .pid = static_cast<std::uint32_t>(::getpid()),
              .parent_pid = static_cast<std::uint32_t>(::getppid()),
              .name = read_name("/proc/self/comm").value_or(""),
              .host = host_name(),
              .rank = rank_of_this_process()});
  flush();
}

void Recorder::account_for_entry(std::size_t bytes) {
  table_bytes_ += bytes + entry_overhead_bytes;
  if (table_bytes_ < max_table_bytes) return;
  strings_.clear();
  shapes_.clear();
  table_bytes_ = 0;
}

StringId Recorder::string(std::string_view text) {
  if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
  account_for_entry(text.size());
  const StringId id{++last_id_};
  strings_.emplace(text, id);
  add(String{id, std::string(text)});
  return id;
}

ThreadId Recorder::thread(std::uint32_t tid) {
  ThreadId& id = threads_[tid];
  if (id) return id;
  id.value = ++last_id_;
  add(Thread{id, process, tid});
  if (const auto name = read_name(sformat("/proc/self/task/{}/comm", tid))) {
    add(ThreadName{id, string(*name)});
  }
  return id;
}

StreamId Recorder::stream(std::uint32_t device, std::uint32_t context, std::uint32_t number) {
  StreamId& id = streams_[{device, context, number}];
  if (id) return id;
  id.value = ++last_id_;
  add(Stream{id, process, device, context, number});
  return id;
}

ShapeId Recorder::shape(const Shape& shape) {
  if (const auto known = shapes_.find(shape); known != shapes_.end()) return known->second;
  account_for_entry(sizeof shape);
  Shape numbered = shape;
  numbered.id.value = ++last_id_;
  shapes_.emplace(shape, numbered.id);
  add(numbered);
  return numbered.id;
}

void Recorder::add(const capture::Record& record) {
  guarded([&] { writer_.add(record); });
}

void Recorder::flush() {
  guarded([&] { writer_.flush(); });
}

void Recorder::report(Notice notice) {
  notice.process = process;
  const std::scoped_lock lock(mutex_);
  add(notice);
  flush();
}

}  // namespace warpmeter::collector

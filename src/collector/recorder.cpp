#include "collector/recorder.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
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
// Each segment numbers its own strings, from here up.
constexpr std::uint32_t first_event_string = 1U << 31U;

std::optional<std::string> read_name(const Path& path) {
  std::optional<std::string> name;
  PrivateDescriptorThread().run([&] { name = read_line(path); });
  return name;
}

}  // namespace

Recorder::Recorder(const capture::Settings& settings)
    : writer_(settings.directory, std::to_string(::getpid()), settings.origin) {
  if (settings.writes_segments()) {
    writer_.retry_failed_writes();
    segments_.emplace(writer_, settings.directory, settings.origin);
  }
  if (settings.keep_last) retention_ = {*settings.keep_last};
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
  event_strings_.clear();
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

// The next segment starts afresh after a failure, so the notice is only for the reports of its
// time.
void Recorder::use_segments(const auto& action) {
  guarded([&] {
    try {
      if (segments_) action(*segments_);
    } catch (const SystemError& error) {
      Notice notice = make_notice(cause::disk_full, error_text(error.code()) + ".");
      notice.process = process;
      writer_.add(notice);
    }
  });
}

StringId Recorder::event_string(std::string_view text) {
  if (!segments_) return string(text);
  if (const auto known = event_strings_.find(text); known != event_strings_.end())
    return known->second;
  account_for_entry(text.size());
  const StringId id{first_event_string | event_strings_written_++};
  event_strings_.emplace(text, id);
  use_segments([&](auto& segments) { segments.add(String{id, std::string(text)}); });
  return id;
}

bool Recorder::end_segment(Instant begun_by) {
  if (!segments_ || segments_->open_since().value_or(latest_instant) > begun_by) return false;
  use_segments([](auto& segments) { segments.close(); });
  if (retention_) segments_->delete_old(*retention_);
  event_strings_.clear();
  event_strings_written_ = 0;
  return true;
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
  if (const auto* stall = std::get_if<Stall>(&record); stall != nullptr && retention_)
    retention_->stalled_since = stall->ended ? std::nullopt : std::optional(stall->start);
  if (segments_ && capture::belongs_in_segment(record))
    return use_segments([&](auto& segments) { segments.add(record); });
  guarded([&] { writer_.add(record); });
}

void Recorder::flush() {
  use_segments([](auto& segments) { segments.flush(); });
  guarded([&] { writer_.flush(); });
}

void Recorder::abandon() noexcept {
  writer_.abandon();
  if (segments_) segments_->abandon();
}

void Recorder::report(Notice notice) {
  notice.process = process;
  const std::scoped_lock lock(mutex_);
  add(notice);
  flush();
}

}  // namespace warpmeter::collector

#include "run/capture_set.h"

#include "base/error.h"

namespace warpmeter::run {
namespace {

// A launcher may outlive a worker that has crashed by this long, and its report still says why.
constexpr Duration ended_process_kept = std::chrono::minutes(1);
// A stall is noticed up to this long after it began.
constexpr Duration stall_lag = std::chrono::seconds(1);

}  // namespace

CaptureSet::CaptureSet(const Path& report, const capture::Settings& settings,
                       const std::vector<capture::Record>& run_records)
    : settings_(settings), folder_(report), own_capture_(folder_.path(), "run", settings.origin) {
  for (const capture::Record& record : run_records) own_capture_.add(record);
  own_capture_.flush();
  own_capture_.retry_failed_writes();
  locks_work_ = File::open_to_read(own_capture_.path()).locked_by_another();
}

void CaptureSet::add(const capture::Record& record) {
  own_capture_.add(record);
  own_capture_.flush();
}

bool CaptureSet::has(const Path& path) const {
  const auto segment = capture::parse_segment_name(path.filename());
  const auto known = captures_.find(segment ? segment->capture : path.filename());
  return known != captures_.end() && (!segment || known->second.has_segment(segment->start));
}

void CaptureSet::take(File file) {
  const Path name = file.path().filename();
  if (const auto segment = capture::parse_segment_name(name)) {
    if (const auto owner = captures_.find(segment->capture); owner != captures_.end())
      owner->second.add_segment(segment->start, std::move(file));
  } else {
    captures_.try_emplace(name, std::move(file));
  }
}

// The files are gathered after the state is read, so that a checkpoint's segments are all there. A
// process in another network namespace cannot send its files, so the folder is searched too.
void CaptureSet::update() {
  const Instant time = now();
  for (auto& [name, capture] : captures_) capture.update(time, locks_work_);
  while (auto file = folder_.receive()) take(std::move(*file));
  for (const std::string_view suffix : {capture::extension, capture::segment_extension}) {
    for (const Path& path : find_paths(folder_.path(), sformat("*{}", suffix))) {
      try {
        if (!has(path)) take(File::open_to_read(path));
      } catch (const SystemError& error) {
        if (error.code() != ENOENT) throw;
      }
    }
  }
}

bool CaptureSet::has_written(Instant time) const {
  return std::ranges::all_of(all(), [&](const auto& capture) { return capture.has_written(time); });
}

std::vector<CapturePart> CaptureSet::parts_in(Interval time) const {
  std::vector<CapturePart> parts;
  for (const FollowedCapture& capture : all()) {
    if (capture.state().is_running || capture.state().last_seen >= time.start)
      parts.push_back(capture.excerpt(time, now()));
  }
  return parts;
}

std::vector<CapturePart> CaptureSet::parts_kept(Instant end) const {
  std::vector<CapturePart> parts;
  for (const FollowedCapture& capture : all()) {
    const FollowedCapture::State& state = capture.state();
    Instant last_progress = state.is_running ? end : std::min(end, state.last_seen);
    if (state.stall) last_progress = std::min(last_progress, state.stall->start - stall_lag);
    const Instant start = last_progress - settings_.keep_last.value_or(Duration{});
    parts.push_back(capture.excerpt({start, end}, now()));
  }
  return parts;
}

std::optional<Instant> CaptureSet::end_of_next_window() const {
  std::optional<Instant> end;
  for (const FollowedCapture& capture : all()) {
    if (capture.windows.empty()) continue;
    Instant own_end = capture.windows.front().end;
    if (own_end == latest_instant && capture.state().is_running) return std::nullopt;
    own_end = std::min(own_end, capture.state().last_seen);
    if (!capture.has_written(own_end)) return std::nullopt;
    end = std::max(end.value_or(own_end), own_end);
  }
  return end;
}

// The captures of warpmeter and of its sampler have no windows, and give the time of all the
// others.
std::vector<CapturePart> CaptureSet::take_next_window() {
  std::vector<CapturePart> parts;
  Interval span{latest_instant, earliest_instant};
  std::vector<const FollowedCapture*> others;
  for (auto& [name, capture] : captures_) {
    if (capture.windows.empty()) {
      if (!capture.state().used_cuda) others.push_back(&capture);
      continue;
    }
    const Interval window = capture.windows.front();
    capture.windows.pop_front();
    span = {std::min(span.start, window.start), std::max(span.end, window.end)};
    parts.push_back(capture.excerpt(window, now()));
  }
  for (const FollowedCapture* capture : others) parts.push_back(capture->excerpt(span, now()));
  return parts;
}

void CaptureSet::delete_unwanted() {
  const Instant time = now();
  for (auto entry = captures_.begin(); entry != captures_.end();) {
    FollowedCapture& capture = entry->second;
    const FollowedCapture::State& state = capture.state();
    bool is_wanted = state.is_running;
    if (settings_.report_per_window) {
      const Instant needed_from =
          capture.windows.empty() ? state.checkpoint : capture.windows.front().start;
      capture.delete_segments([&](Interval written) { return written.end >= needed_from; });
      is_wanted = is_wanted || !capture.windows.empty() || !state.used_cuda;
    } else if (settings_.keep_last) {
      const capture::Retention retention{
          *settings_.keep_last, state.stall ? std::optional(state.stall->start) : std::nullopt};
      capture.delete_segments(
          [&](Interval written) { return retention.keeps(written, state.last_seen); });
      const Duration grace = state.used_cuda ? ended_process_kept : Duration{};
      is_wanted = is_wanted || time < state.last_seen + *settings_.keep_last + grace;
    } else {
      capture.delete_segments([](Interval) { return false; });
      capture.windows.clear();
    }
    if (!is_wanted) {
      capture.delete_files();
      folder_.forget(entry->first);
    }
    entry = is_wanted ? std::next(entry) : captures_.erase(entry);
  }
}

}  // namespace warpmeter::run

#include "report/run_import.h"

#include "base/error.h"
#include "base/format.h"
#include "capture/segments.h"

namespace warpmeter::report {

std::vector<Path> captures_in(const Path& directory) {
  return find_paths(directory, sformat("*{}", capture::extension));
}

void RunImport::add(File capture) {
  if (seen_.insert(capture.path().filename()).second)
    open_.emplace_back(std::move(capture), writer_, frames_, run_state_);
}

void RunImport::add(File capture, Excerpt excerpt) {
  seen_.insert(capture.path().filename());
  CaptureImport(std::move(capture), writer_, frames_, run_state_, std::move(excerpt)).finish();
}

std::vector<File> RunImport::segments_of(const Path& capture) const {
  std::map<Instant, Path> by_start;
  const Path folder =
      source_is_folder_ ? source_ : std::filesystem::absolute(capture).parent_path();
  for (const Path& path : find_paths(folder, sformat("*{}", capture::segment_extension))) {
    const auto name = capture::parse_segment_name(path);
    if (name && name->capture == capture.filename()) by_start[name->start] = path;
  }
  std::vector<File> segments;
  for (const auto& [start, path] : by_start) {
    try {
      segments.push_back(File::open_to_read(path));
    } catch (const SystemError& error) {
      if (error.code() != ENOENT) throw;  // A running process deletes its oldest segments.
    }
  }
  return segments;
}

void RunImport::for_each_new_capture(const std::function<void(File)>& visit) {
  if (source_.empty()) return;
  for (const Path& path : source_is_folder_ ? captures_in(source_) : std::vector{source_}) {
    if (seen_.contains(path.filename())) continue;
    std::optional<File> capture;
    try {
      capture.emplace(File::open_to_read(path));
    } catch (const SystemError& error) {
      // The program may be removing the folder at this moment.
      if (source_is_folder_ && error.code() == ENOENT) continue;
      throw;
    }
    seen_.insert(path.filename());
    visit(std::move(*capture));
  }
}

bool RunImport::poll(Duration limit) {
  const MonotonicTime deadline = monotonic_now() + limit;
  for_each_new_capture(
      [&](File file) { open_.emplace_back(std::move(file), writer_, frames_, run_state_); });
  live_captures_ = 0;
  bool caught_up = true;
  for (auto capture = open_.begin(); capture != open_.end();) {
    // A writer takes its lock before it writes, so a non-empty file with no lock is complete.
    const bool has_data = capture->file().size() > 0;
    const bool locked = capture->file().locked_by_another();
    locking_works_ = locking_works_ || locked;
    bool more = capture->import_chunk();
    while (more && monotonic_now() < deadline) more = capture->import_chunk();
    caught_up = caught_up && !more;
    if (capture->exited_cleanly() || (!more && has_data && !locked && locking_works_)) {
      capture->finish();
      capture = open_.erase(capture);
    } else {
      if (locked) ++live_captures_;
      ++capture;
    }
  }
  return caught_up;
}

Database RunImport::finish() {
  for (CaptureImport& capture : open_) capture.finish();
  open_.clear();
  for_each_new_capture([&](File file) {
    Excerpt whole{segments_of(file.path())};
    add(std::move(file), std::move(whole));
  });
  if (run_state_.cuda_used && run_state_.windows_opened == 0 && !run_state_.window.empty()) {
    writer_.add(make_notice(cause::capture_range_never_started,
                            sformat("The capture window was set by {}.", run_state_.window)));
  }
  return writer_.finish();
}

}  // namespace warpmeter::report

#include "report/run_import.h"

#include "base/format.h"

namespace warpmeter::report {

std::vector<Path> captures_in(const Path& directory) {
  return find_paths(directory, sformat("*{}", capture::extension));
}

std::vector<Path> RunImport::new_captures() {
  std::error_code unreadable;
  std::vector<Path> paths = std::filesystem::is_directory(source_, unreadable)
                                ? captures_in(source_)
                                : std::vector{source_};
  std::erase_if(paths, [&](const Path& path) { return !seen_.insert(path).second; });
  return paths;
}

bool RunImport::poll(Nanos limit) {
  const Nanos deadline = monotonic_now() + limit;
  for (const Path& path : new_captures())
    open_.emplace_back(File::open_to_read(path), writer_, facts_);
  live_captures_ = 0;
  bool caught_up = true;
  for (auto capture = open_.begin(); capture != open_.end();) {
    // A writer takes its lock before it writes, so a file with bytes and no lock is complete.
    const bool begun = capture->file().size() > 0;
    const bool locked = capture->file().locked_by_another();
    locks_work_ = locks_work_ || locked;
    bool more = capture->step();
    while (more && monotonic_now() < deadline) more = capture->step();
    caught_up = caught_up && !more;
    if (capture->ended_in_order() || (!more && begun && !locked && locks_work_)) {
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
  for (const Path& path : new_captures()) {
    CaptureImport(File::open_to_read(path), writer_, facts_).finish();
  }
  if (facts_.cuda_used && !facts_.window_opened && !facts_.window.empty()) {
    writer_.add(make_notice(cause::capture_range_never_started,
                            sformat("The run was limited by {}.", facts_.window)));
  }
  return writer_.finish();
}

}  // namespace warpmeter::report

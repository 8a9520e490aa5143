// Copies the captures of one run into a report. It can follow them while the program runs, so that
// little is left to do when the program ends.
#pragma once

#include <functional>
#include <list>
#include <set>

#include "report/capture_import.h"

namespace warpmeter::report {

class RunImport {
 public:
  // `source` is a folder of captures, a single capture, or empty.
  RunImport(Path source, Database report)
      : source_(std::move(source)),
        source_is_folder_(std::filesystem::is_directory(source_)),
        writer_(std::move(report)) {}

  Writer& writer() { return writer_; }

  // Adds a capture that may no longer be in the folder. Each file name is imported only once.
  void add(File capture);

  // Imports a part of a capture, at once.
  void add(File capture, Excerpt excerpt);

  // Imports what has been written so far, for about `limit` at most. Returns true if it caught up.
  bool poll(Duration limit);

  // How many captures a live process was still writing, as of the last poll.
  [[nodiscard]] std::size_t live_captures() const { return live_captures_; }
  [[nodiscard]] const RunState& state() const { return run_state_; }
  // Whether every running process has confirmed that its windows are closed and complete.
  [[nodiscard]] bool has_settled() const {
    return std::ranges::all_of(open_, &CaptureImport::has_settled);
  }

  Database finish();

 private:
  void for_each_new_capture(const std::function<void(File)>& visit);

  [[nodiscard]] std::vector<File> segments_of(const Path& capture) const;

  Path source_;
  bool source_is_folder_;
  Writer writer_;
  FrameImport frames_{writer_};
  RunState run_state_;
  std::set<Path> seen_;  // by file name
  std::list<CaptureImport> open_;
  std::size_t live_captures_ = 0;
  bool locking_works_ = false;  // a lock has been seen, so the file system supports locks
};

std::vector<Path> captures_in(const Path& directory);

}  // namespace warpmeter::report

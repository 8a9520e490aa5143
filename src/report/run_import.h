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
  // `source` is a folder of captures, or a single one.
  RunImport(Path source, Database report)
      : source_(std::move(source)),
        source_is_folder_(std::filesystem::is_directory(source_)),
        writer_(std::move(report)) {}

  // Takes a capture that may no longer be in the folder. One of the same name is read only once.
  void add(File capture);

  // Imports what has been written so far, or as much as it can in `limit`. True if it caught up.
  bool poll(Duration limit);

  // How many captures a live process was still writing, as of the last poll.
  [[nodiscard]] std::size_t live_captures() const { return live_captures_; }
  [[nodiscard]] bool cuda_used() const { return facts_.cuda_used; }
  // Whether some process has recorded, and each that did has ceased to.
  [[nodiscard]] bool windows_closed() const {
    return facts_.window_opened && facts_.open_windows == 0;
  }

  Database finish();

 private:
  void each_new_capture(const std::function<void(File)>& visit);

  Path source_;
  bool source_is_folder_;
  Writer writer_;
  RunFacts facts_;
  std::set<Path> seen_;  // by file name
  std::list<CaptureImport> open_;
  std::size_t live_captures_ = 0;
  bool locks_work_ = false;
};

// The captures in a folder.
std::vector<Path> captures_in(const Path& directory);

}  // namespace warpmeter::report

// The files of a long recording: it follows each process's capture, cuts out the parts that a
// report needs, and deletes what no report can want any more.
#pragma once

#include <ranges>

#include "capture/settings.h"
#include "run/capture_folder.h"
#include "run/followed_capture.h"

namespace warpmeter::run {

class CaptureSet {
 public:
  // Throws if the report's folder is not writable.
  CaptureSet(const Path& report, const capture::Settings& settings,
             const std::vector<capture::Record>& run_records);

  CaptureFolder& folder() { return folder_; }
  [[nodiscard]] auto all() const { return captures_ | std::views::values; }
  // Adds a record about the run itself to warpmeter's own capture. A full disk is ignored.
  void add(const capture::Record& record);

  void update();
  [[nodiscard]] bool has_written(Instant time) const;

  [[nodiscard]] std::vector<CapturePart> parts_in(Interval time) const;
  // Returns what --keep-last has kept up to `end`. For a process that has ended or is stalled, that
  // reaches back from then.
  [[nodiscard]] std::vector<CapturePart> parts_kept(Instant end) const;

  // Returns the time by which every process had ended its first unreported window, or nullopt if no
  // process has one, or one is still open.
  [[nodiscard]] std::optional<Instant> end_of_next_window() const;
  std::vector<CapturePart> take_next_window();

  // Call it only while no capture is in progress.
  void delete_unwanted();

 private:
  void take(File file);
  [[nodiscard]] bool has(const Path& path) const;
  [[nodiscard]] Instant now() const { return instant_now(settings_.origin); }

  const capture::Settings& settings_;
  CaptureFolder folder_;
  capture::Writer own_capture_;
  std::map<Path, FollowedCapture> captures_;  // by file name
  bool locks_work_ = false;
};

}  // namespace warpmeter::run

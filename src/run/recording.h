// The files of a run in progress: a private folder of captures, and the report into which they are
// imported while the program runs.
#pragma once

#include <optional>

#include "capture/writer.h"
#include "report/run_import.h"
#include "run/capture_folder.h"
#include "run/report_placement.h"

namespace warpmeter::run {

// Every file is kept open, so the report is complete even if the program removes the folder.
class Recording {
 public:
  // Throws if the output's folder is not writable.
  Recording(const OutputName& output, MonotonicTime origin,
            const std::vector<capture::Record>& run_records);

  [[nodiscard]] const Path& directory() const { return folder_.path(); }

  // Call this when the program has started. From then on the folder is removed only once the report
  // is in place.
  void keep_captures() { folder_.keep(); }

  // Imports new records for at most `limit`, and returns true if it has caught up. It never throws:
  // after a failure the program must still be supervised, and the captures remain.
  bool import_new_records(Duration limit);
  // Whether any process other than warpmeter is still writing a capture.
  [[nodiscard]] bool others_recording() const;
  [[nodiscard]] bool cuda_used() const { return !import_ || import_->state().cuda_used; }
  [[nodiscard]] report::RunState state() const {
    return import_ ? import_->state() : report::RunState{};
  }
  [[nodiscard]] bool has_settled() const { return !import_ || import_->has_settled(); }

  // Adds a record about the run itself to warpmeter's own capture.
  void add(const capture::Record& record);

  void set_output(const OutputName& output) { placement_.set_output(output); }
  // If the report cannot be written, this throws Error and leaves the captures on disk.
  PlacedReport finish();
  // Keeps the report's events in memory too, if they are few enough. Call it before the program
  // starts.
  void cache_events() { import_->writer().start_cache(); }
  std::unique_ptr<report::EventCache> take_cached_events() { return std::move(cache_); }
  void discard() { folder_.remove(); }
  [[nodiscard]] CaptureFolder::RemainingCaptures remains() const { return folder_.remains(); }

 private:
  void receive_captures();
  // Runs `step`. If it throws, the report is abandoned, and `finish` throws the first such error.
  void run_guarded(const std::function<void()>& step);

  CaptureFolder folder_;
  ReportPlacement placement_;
  std::optional<File> partial_report_;
  std::optional<capture::Writer> own_capture_;
  std::optional<report::RunImport> import_;
  std::unique_ptr<report::EventCache> cache_;
  std::string failure_;
};

}  // namespace warpmeter::run

// The files of a run in progress: a private folder of captures, and the report that grows from
// them.
#pragma once

#include <optional>

#include "capture/writer.h"
#include "report/run_import.h"
#include "run/capture_folder.h"
#include "run/report_placement.h"

namespace warpmeter::run {

// Every file is held open, so the report is whole even if the program removes the folder.
class Recording {
 public:
  // Throws if nothing can be written there.
  Recording(const OutputName& output, MonotonicTime origin,
            const std::vector<capture::Record>& about_run);

  [[nodiscard]] const Path& directory() const { return folder_.path(); }

  // Call this when the program has started. From then on the folder is removed only once the report
  // is in place.
  void keep_captures() { folder_.keep(); }

  // Imports for at most `limit`. True if there is no more to do for now. It never throws: after a
  // failure the program must still be supervised, and the captures remain.
  bool follow(Duration limit);
  // Whether any process but this one is still writing a capture.
  [[nodiscard]] bool others_recording() const;
  [[nodiscard]] bool cuda_used() const { return !import_ || import_->cuda_used(); }
  [[nodiscard]] bool windows_closed() const { return import_ && import_->windows_closed(); }

  void add(const capture::Record& about_run);

  // If there can be no report, it throws and leaves the captures.
  PlacedReport finish();
  void discard() { folder_.remove(); }
  [[nodiscard]] CaptureFolder::Remains remains() const { return folder_.remains(); }

 private:
  void receive_captures();
  void attempt(const std::function<void()>& step);

  CaptureFolder folder_;
  ReportPlacement placement_;
  std::optional<File> partial_report_;
  std::optional<capture::Writer> own_capture_;
  std::optional<report::RunImport> import_;
  std::string failure_;
};

}  // namespace warpmeter::run

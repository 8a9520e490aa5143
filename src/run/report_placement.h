// Moves a finished report to its requested path, or to the nearest writable folder if the program
// has renamed or removed the requested folder.
#pragma once

#include "run/output_name.h"

namespace warpmeter::run {

struct PlacedReport {
  Path path;
  std::string warning;  // why `path` is not the requested path; empty if it is
};

class ReportPlacement {
 public:
  // Records the location of the report's folder, before the program can change it.
  explicit ReportPlacement(OutputName output);

  // The name must be in the same folder.
  void set_output(OutputName output) { output_ = std::move(output); }

  // Renames the file if it is still at its original path, and otherwise copies it from the open
  // descriptor. No folder is created. Throws Error if none of the candidate folders is writable.
  [[nodiscard]] PlacedReport place(const File& finished) const;

 private:
  [[nodiscard]] std::vector<OutputName> candidates() const;

  OutputName output_;
  Path folder_;  // absolute, as it was at the start
  FileDescriptor folder_handle_;
};

}  // namespace warpmeter::run

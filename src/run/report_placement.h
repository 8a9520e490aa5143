// Puts a finished report in place, or near it if the program has renamed or removed its folder.
#pragma once

#include "run/output_name.h"

namespace warpmeter::run {

struct PlacedReport {
  Path path;
  std::string warning;  // why it is not where it was asked for; empty if it is
};

class ReportPlacement {
 public:
  // Notes where the report's folder is, before the program can change that.
  explicit ReportPlacement(OutputName output);

  // Moves the file if it still has its name, and copies it if not. It creates no folder. Throws if
  // no folder will take the report.
  [[nodiscard]] PlacedReport place(const File& finished) const;

 private:
  [[nodiscard]] std::vector<OutputName> candidates() const;

  OutputName output_;
  Path folder_;  // absolute, as it was at the start
  FileDescriptor folder_handle_;
};

}  // namespace warpmeter::run

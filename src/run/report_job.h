// Writes a report from parts of captures, on a thread of its own, while the program runs on.
#pragma once

#include <future>

#include "report/excerpt.h"
#include "run/output_name.h"

namespace warpmeter::run {

struct CapturePart {
  File capture;
  report::Excerpt excerpt;
};

// Start one only while signals are blocked. Destroying it waits for it.
class ReportJob {
 public:
  ReportJob(std::vector<CapturePart> parts, OutputName output);

  [[nodiscard]] bool is_done() const;
  // Waits, and returns the report's path. Throws Error if it could not be written.
  Path result() { return report_.get(); }

 private:
  std::future<Path> report_;
};

}  // namespace warpmeter::run

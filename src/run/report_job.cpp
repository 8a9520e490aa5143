#include "run/report_job.h"

#include <malloc.h>

#include "report/run_import.h"
#include "run/capture_folder.h"

namespace warpmeter::run {
namespace {

Path write_report(std::vector<CapturePart> parts, const OutputName& output) {
  const TemporaryPath folder([&] { return make_directory_beside(output.path()); });
  const Path partial = folder.path() / "report.partial";
  report::RunImport import({}, report::Database::create(partial, output.path()));
  for (CapturePart& part : parts) import.add(std::move(part.capture), std::move(part.excerpt));
  import.finish();
  return output.publish(partial);
}

}  // namespace

ReportJob::ReportJob(std::vector<CapturePart> parts, OutputName output)
    : report_(std::async(std::launch::async,
                         [parts = std::move(parts), output = std::move(output)]() mutable {
                           Path report = write_report(std::move(parts), output);
                           ::malloc_trim(0);  // The next report may be days away.
                           return report;
                         })) {}

bool ReportJob::is_done() const {
  return report_.wait_for(Duration{}) == std::future_status::ready;
}

}  // namespace warpmeter::run

#include "compat/emulation.h"

#include "base/error.h"
#include "base/temporary_path.h"
#include "base/text.h"

namespace warpmeter::compat {

LogFile::LogFile(const Path& path) {
  file_.reset(std::fopen(path.c_str(), "we"));
  if (!file_) throw SystemError("cannot write", path.native());
  out_ = Terminal::of(file_.get());
}

LogFile::LogFile(std::FILE* standard_stream) : out_(Terminal::of(standard_stream)) {}

int supervise_without_report(run::RunOptions options, const run::Presenter& present) {
  // The folder is not removed if it still holds captures after a failure.
  const TemporaryPath scratch([] {
    return create_private_directory(std::filesystem::temp_directory_path() / "warpmeter-");
  });
  options.output = {.pattern = run::escape_placeholders((scratch.path() / "report").native()),
                    .labels_ranks = false,
                    .temporary = true};
  return run::supervise(std::move(options), [&](report::Profile& profile, const Path& report) {
    // The report is in another folder if the program has removed the scratch folder.
    const TemporaryPath unwanted([&] { return report; });
    present(profile, {});
  });
}

std::vector<Process> cuda_processes(const report::Profile& profile) {
  std::vector<Process> processes;
  profile.each<CudaUse>([&](const CudaUse& use) { processes.push_back(profile[use.process]); });
  return processes;
}

void print_format_note(const Path& report) {
  terminal::print_message(
      sformat("that report is in warpmeter's format, which NVIDIA's tools do not open. "
              "`warpmeter view {}` shows it.",
              shell_quote(report.native())));
}

int print_version(std::string_view tool, std::string_view version) {
  Terminal::of(stdout).line(
      sformat("Standing in for {} version {}: warpmeter " WARPMETER_VERSION, tool, version));
  return 0;
}

}  // namespace warpmeter::compat

// Helpers shared by the emulations of nsys, ncu and nvprof.
#pragma once

#include <memory>

#include "run/supervisor.h"
#include "terminal/terminal.h"

namespace warpmeter::compat {

using terminal::Terminal;

// An output file or a standard stream. As with those tools' --log-file, a file is truncated.
class LogFile {
 public:
  explicit LogFile(const Path& path);
  explicit LogFile(std::FILE* standard_stream);

  [[nodiscard]] const Terminal& out() const { return out_; }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  Terminal out_;
};

// Like run::supervise, but the report is temporary, and `present` receives an empty path.
int supervise_without_report(run::RunOptions options, const run::Presenter& present);

// Returns the processes that used CUDA.
std::vector<Process> cuda_processes(const report::Profile& profile);

// Tells the user that the report is in warpmeter's format, despite its extension.
void print_format_note(const Path& report);

// Prints the emulated tool's version in a form that scripts can search for. Returns exit status 0.
int print_version(std::string_view tool, std::string_view version);

}  // namespace warpmeter::compat

// What the commands that stand in for nsys, ncu and nvprof have in common.
#pragma once

#include <memory>

#include "run/supervisor.h"
#include "terminal/terminal.h"

namespace warpmeter::compat {

// A file that is emptied and printed to, as those tools' logs are.
class LogFile {
 public:
  explicit LogFile(const Path& path);
  explicit LogFile(std::FILE* standard_stream);

  [[nodiscard]] const terminal::Terminal& out() const { return out_; }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  terminal::Terminal out_;
};

// As `supervise`, but the report is thrown away, and `present` is not told its name.
int supervise_without_report(run::RunOptions options, const run::Presenter& present);

// Those that used CUDA.
std::vector<Process> cuda_processes(const report::Profile& profile);

// A report under another tool's extension is still ours.
void print_format_note(const Path& report);

// In a form that scripts can find the version in. Returns 0.
int print_version(std::string_view tool, std::string_view version);

}  // namespace warpmeter::compat

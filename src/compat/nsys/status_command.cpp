#include "compat/nsys/status_command.h"

#include "base/error.h"
#include "compat/nsys/flags.h"

namespace warpmeter::compat::nsys {

int status_command(const Words& arguments, const std::function<void()>& check_gpus) {
  const CommandLine line = parse_status(arguments);
  if (!line.operands.empty()) throw UsageError("'{}' is not an option", line.operands.front());
  line.print_notes();
  Terminal::of(stdout).line(
      "CPU Profiling Environment Check\n"
      "CPU Profiling Environment (process-tree): Fail\n"
      "CPU Profiling Environment (system-wide): Fail\n\n"
      "warpmeter does not sample the CPU. As for the GPU:\n");
  check_gpus();
  return 0;
}

}  // namespace warpmeter::compat::nsys

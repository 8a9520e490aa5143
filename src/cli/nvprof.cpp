// warpmeter nvprof

#include "cli/commands.h"
#include "compat/nvprof/command.h"

namespace warpmeter::cli {

int nvprof_command(const Words& arguments) { return compat::nvprof::emulate(arguments); }

}  // namespace warpmeter::cli

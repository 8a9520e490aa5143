// warpmeter ncu

#include "cli/commands.h"
#include "compat/ncu/command.h"

namespace warpmeter::cli {

int ncu_command(const Words& arguments) { return compat::ncu::emulate(arguments); }

}  // namespace warpmeter::cli

// The table of ncu's flags, and their translation into options of `warpmeter run`.
#pragma once

#include "compat/ncu/sections.h"

namespace warpmeter::compat::ncu {

inline constexpr std::string_view extension = ".ncu-rep";

CommandLine parse_command_line(const Words& arguments);

// Adds the options of `warpmeter run` to `line`. Empty `contents` are replaced by the set "basic".
void forward_to_run(CommandLine& line, Contents& contents);

}  // namespace warpmeter::compat::ncu

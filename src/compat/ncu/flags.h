// ncu's command line.
#pragma once

#include "compat/ncu/sections.h"

namespace warpmeter::compat::ncu {

inline constexpr std::string_view extension = ".ncu-rep";

CommandLine read_command_line(const Words& arguments);

// Adds the options of `warpmeter run`. Where `contents` is empty, it becomes the set basic.
void pass_to_run(CommandLine& line, Contents& contents);

}  // namespace warpmeter::compat::ncu

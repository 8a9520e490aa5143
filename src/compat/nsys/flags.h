// nsys's command lines.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::nsys {

inline constexpr std::string_view extension = ".nsys-rep";

// With the options of `warpmeter run` that it comes to.
CommandLine read_profile(const Words& arguments);

// Their own options are those that narrow the input.
CommandLine read_stats(const Words& arguments);
CommandLine read_analyze(const Words& arguments);

CommandLine read_export(const Words& arguments);
CommandLine read_status(const Words& arguments);

}  // namespace warpmeter::compat::nsys

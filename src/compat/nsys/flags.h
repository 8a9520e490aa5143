// The tables of nsys's flags, and a parser for each subcommand.
#pragma once

#include "compat/command_line.h"

namespace warpmeter::compat::nsys {

inline constexpr std::string_view extension = ".nsys-rep";

// The forwarded options are the equivalent options of `warpmeter run`.
CommandLine parse_profile(const Words& arguments);

// The forwarded options are the input filters of cmdline::Inputs.
CommandLine parse_launch(const Words& arguments);
CommandLine parse_stats(const Words& arguments);
CommandLine parse_analyze(const Words& arguments);

CommandLine parse_export(const Words& arguments);
CommandLine parse_status(const Words& arguments);

}  // namespace warpmeter::compat::nsys

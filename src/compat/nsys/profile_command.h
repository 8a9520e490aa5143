// The subcommands of `warpmeter nsys` that run a program: profile and launch.
#pragma once

#include "compat/command_line.h"
#include "report/profile.h"

namespace warpmeter::compat::nsys {

inline constexpr std::string_view default_session = "[default]";

int profile_command(const Words& arguments);
int launch_command(const Words& arguments);

// What --stats and --export ask to have made of a report.
struct Exports {
  bool stats = false;
  bool sqlite = false;
  bool replace = false;
};
Exports exports_of(const CommandLine& line, bool replace);
// Makes them, and lists the files as nsys does.
void write_exports(report::Profile& profile, const Path& report, Exports exports);

}  // namespace warpmeter::compat::nsys

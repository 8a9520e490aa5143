// The entry point of each command, defined in the file of the command's name. Each takes the
// arguments after that name and returns the exit status. command_table.cpp lists them.
#pragma once

#include "cmdline/options.h"
#include "terminal/terminal.h"

namespace warpmeter::cli {

using cmdline::Options;
using terminal::Terminal;

int run_command(const Words& arguments);
int capture_command(const Words& arguments);
int stats_command(const Words& arguments);
int summary_command(const Words& arguments);
int advise_command(const Words& arguments);
int diff_command(const Words& arguments);
int view_command(const Words& arguments);
int export_command(const Words& arguments);
int metrics_command(const Words& arguments);
int inspect_command(const Words& arguments);
int doctor_command(const Words& arguments);
int top_command(const Words& arguments);
int serve_command(const Words& arguments);
int nsys_command(const Words& arguments);
int ncu_command(const Words& arguments);
int nvprof_command(const Words& arguments);
int smi_command(const Words& arguments);
int completion_command(const Words& arguments);
int man_command(const Words& arguments);

}  // namespace warpmeter::cli

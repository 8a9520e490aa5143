// The commands. Each takes the words after its name, and returns the exit status.
#pragma once

#include "cmdline/options.h"
#include "report/profile.h"
#include "terminal/tables.h"

namespace warpmeter::cli {

int run_command(const Words& arguments);
int stats_command(const Words& arguments);
int summary_command(const Words& arguments);
int advise_command(const Words& arguments);
int diff_command(const Words& arguments);
int view_command(const Words& arguments);
int export_command(const Words& arguments);
int metrics_command(const Words& arguments);
int doctor_command(const Words& arguments);
int top_command(const Words& arguments);
int serve_command(const Words& arguments);
int nsys_command(const Words& arguments);
int ncu_command(const Words& arguments);
int nvprof_command(const Words& arguments);
int smi_command(const Words& arguments);
int completion_command(const Words& arguments);
int man_command(const Words& arguments);

// What `summary` prints, and `run` ends with.
void write_whole_summary(const terminal::Terminal& out, const report::Profile& profile,
                         bool on_this_machine = false);

// That, on standard error. A job's ranks share one terminal, so all but the first print only their
// warnings, as does a quiet run.
void write_run_summary(const report::Profile& profile, bool quiet);

enum class Format : std::uint8_t { table, csv, json };
void add_format_option(cmdline::Options& options, Format& format);
void write_table(const terminal::Terminal& out, const analysis::Table& table, Format format);

}  // namespace warpmeter::cli

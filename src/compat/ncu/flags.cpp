#include "compat/ncu/flags.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "compat/launch_filter.h"

namespace warpmeter::compat::ncu {
namespace {

using enum Use;

constexpr std::string_view other_filters = "choose launches in that way";
constexpr std::string_view other_details = "print that";

// clang-format off
constexpr auto flags = std::to_array<Flag>({
    {"--set", "basic|detailed|full|roofline", read, "Sections. The default is basic."},
    {"--section", "ID", read, "One of those that --list-sections has."},
    {"--metrics", "LIST", read, "Any of ncu's names, or of warpmeter's."},
    {"-k,--kernel-regex,--kernel-name", "[regex:]NAME", read, "Only these kernels."},
    {"--kernel-regex-base,--kernel-name-base", "function|demangled|mangled", read,
     "Which of a kernel's names that is."},
    {"--kernel-id", "::[regex:]NAME:N", read, "Only the Nth launch of that kernel."},
    {"-s,--launch-skip", "N", read, "Pass over this many of their launches."},
    {"-c,--launch-count", "N", read, "Take this many. The default is all."},
    {"--nvtx-include", "[DOMAIN@]RANGE[/]", read, "Only while that range is open, on any thread."},
    {"--profile-from-start", truth, read, "If off, only after cudaProfilerStart."},
    {"-o,--export", "NAME", read, "Write NAME.ncu-rep, in warpmeter's format."},
    {"-f,--force-overwrite", "", read, "Replace a file of that name."},
    {"-i,--import", "FILE", read, "Print such a file instead of running a program."},
    {"--import-source", truth, read, "If off, keep the text of the source out of it."},
    {"--page", "details|raw|source", read, "source is warpmeter's report of that name."},
    {"--csv", "", read, "Print CSV."},
    {"--print-units", "auto|base", read, "The default is base for CSV."},
    {"--print-fp", "", read, "Give whole numbers decimals too."},
    {"--print-kernel-base", "demangled|function|mangled", read, "How kernels are named."},
    {"--print-metric-name", "label|name", read, "How a section's metrics are named."},
    {"--summary,--print-summary", "none|per-kernel", read, "Give least, most and mean instead."},
    {"--log-file", "FILE", read, "Print there, or to stderr."},
    {"--quiet", "", read, "Print no results."},
    {"--query-metrics", "", read, "List the metrics that warpmeter names."},
    {"--list-sets,--list-sections", "", read, "List the sections, and the sets that they are in."},
    {"-v,--version", "", read, "Print the version."},
    {"--replay-mode", "kernel|application", read, "application runs the program for each pass."},
    {"--vendor-kernels", "", passed, "--vendor-kernels"},
    {"--counters", "auto|hardware|software", passed, "--counters"},

    {"--nvtx --verbose --forward-signals --disable-extra-suffixes --support-32bit", "", needless},
    {"--target-processes --check-exit-code --apply-rules --app-replay-buffer --app-replay-match "
     "--app-replay-mode --import-sass --source-folders --resolve-source-file --config-file "
     "--rename-kernels --query-metrics-mode --query-metrics-collection --chip,--chips -p,--port "
     "--max-connections --nvtx-push-pop-scope --print-source --pipeline-boost-state "
     "--pm-sampling-interval --pm-sampling-buffer-size --pm-sampling-max-passes "
     "--sampling-interval,--warp-sampling-interval --sampling-max-passes,--warp-sampling-max-passes "
     "--sampling-buffer-size,--warp-sampling-buffer-size --call-stack-type --range-replay-options",
     "VALUE", needless},

    {"--clock-control", "VALUE", lacking, "change the GPU's clocks"},
    {"--cache-control", "VALUE", lacking, "flush caches"},
    {"--graph-profiling", "VALUE", lacking, "measure a graph as a whole", "node"},
    {"--mode", "VALUE", lacking, "attach to a running program", "launch-and-attach"},
    {"--kill", truth, lacking, "end the program after the last launch"},
    {"--launch-skip-before-match", "N", lacking, other_filters},
    {"--filter-mode", "VALUE", lacking, other_filters, "global"},
    {"--devices --nvtx-exclude --range-filter --target-processes-filter --native-include "
     "--native-exclude --python-include --python-exclude", "VALUE", lacking, other_filters, ""},
    {"--disable-profiler-start-stop", "", lacking, other_filters},
    {"--call-stack", "", lacking, "record call stacks"},
    {"--section-folder --section-folder-recursive --rule --config-file-path", "VALUE", lacking,
     "read ncu's sections, rules or settings", ""},
    {"--print-details --print-metric-instances --print-nvtx-rename", "VALUE", lacking,
     other_details, "header none"},
    {"--details-all --print-rule-details --print-metric-attribution", "", lacking, other_details},
    {"--open-in-ui", "", lacking, "open Nsight; `warpmeter view` shows a report"},
});
// clang-format on

std::string kernel_pattern(std::string_view name) {
  constexpr std::string_view mark = "regex:";
  return name.starts_with(mark) ? posix_pattern(name.substr(mark.size())) : exact_pattern(name);
}

// "DOMAIN@OUTER/INNER/" becomes "INNER@DOMAIN". Brackets mark the ends of the stack, and a
// backslash quotes the next character.
void pass_range(CommandLine& line, const std::string& filter) {
  if (filter.starts_with("regex:")) return line.lack("--nvtx-include " + filter, other_filters);
  std::string domain;
  Words ranges(1);
  for (std::size_t at = 0; at < filter.size(); ++at) {
    if (filter[at] == '\\' && at + 1 < filter.size()) {
      ranges.back() += filter[++at];
    } else if (filter[at] == '@') {
      domain = "@" + std::exchange(ranges.back(), "");
    } else if (contains("/,[]", {&filter[at], 1})) {
      ranges.emplace_back();
    } else {
      ranges.back() += filter[at];
    }
  }
  std::erase_if(ranges, [](const std::string& range) { return trim(range, "*+").empty(); });
  if (ranges.size() > 1) line.lack("all but the last range of " + filter, other_filters);
  if (!ranges.empty()) line.pass("--nvtx-capture", ranges.back() + domain);
}

void pass_launches(CommandLine& line) {
  LaunchFilter filter;
  if (line.has("--kernel-id")) filter.read_path(line, "--kernel-id", kernel_pattern);
  Words patterns;
  for (const std::string& name : line.values("--kernel-name"))
    patterns.push_back(kernel_pattern(name));
  if (!patterns.empty()) filter.pattern = join(patterns, "|");
  filter.skip = line.value("--launch-skip", filter.skip);
  filter.count = line.value("--launch-count", filter.count);
  filter.pass_to(line);
  line.pass("--kernel-name-base", line.choice("--kernel-name-base", "function demangled mangled"));

  for (const std::string& range : line.values("--nvtx-include")) pass_range(line, range);
  if (line.is_on("--profile-from-start", true)) return;
  if (std::ranges::count(line.own_options, "--nvtx-capture") > 0)
    return line.lack("--profile-from-start off", "combine that with an NVTX range");
  line.pass("--capture-range", "cudaProfilerApi");
}

}  // namespace

CommandLine read_command_line(const Words& arguments) {
  return {
      {"ncu [OPTIONS] PROGRAM [ARG...]",
       "Is `warpmeter run --metrics` under ncu's flags and layouts, as warpmeter also is through "
       "a link of that name. What needs hardware counters is n/a without them.",
       flags},
      arguments};
}

void pass_to_run(CommandLine& line, Contents& contents) {
  for (const bool plain = contents.empty(); const Section& section : all_sections()) {
    if (plain && is_listed("basic", section.sets)) contents.sections.push_back(&section);
  }
  const bool by_line = line.value("--page") == "source";
  line.pass("--metrics", contents.metric_list() + (by_line ? ",basic,access" : ""));
  pass_launches(line);
  pass_replay_mode(line);
  if (!line.is_on("--import-source", true)) line.own_options.emplace_back("--no-source");
  if (line.has("--force-overwrite")) line.own_options.emplace_back("--force");
  if (!line.has("--export")) return;
  // ncu's %i is our %n.
  std::string name = line.value("--export");
  for (std::size_t at = 0; (at = name.find('%', at)) < name.size() - 1; at += 2) {
    if (name[at + 1] == 'i') name[at + 1] = 'n';
  }
  line.pass("--output", name);
}

}  // namespace warpmeter::compat::ncu

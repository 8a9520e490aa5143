#include "cmdline/inputs.h"

#include <algorithm>
#include <set>

#include "analysis/timeline/ranks.h"
#include "base/error.h"
#include "cmdline/conversion.h"
#include "readers/open.h"
#include "terminal/progress.h"
#include "terminal/terminal.h"

namespace warpmeter::cmdline {
namespace {

// Totals have no times, so a filter leaves them out.
void check_totals_under_filter(const report::Profile& profile) {
  std::set<std::size_t> with_totals;
  profile.each<EventSummary>(
      [&](const EventSummary& totals) { with_totals.insert(profile.part_of(totals.process)); });
  if (with_totals.empty()) return;
  std::set<ProcessId> with_events;
  profile.for_each_work(
      [&](const auto& work) { with_events.insert(profile[work.stream].process); });
  const auto note_thread = [&](const auto& event) {
    with_events.insert(profile[event.thread].process);
  };
  profile.each<ApiCall>(note_thread);
  profile.each<NvtxEvent>(note_thread);
  for (const std::size_t part : with_totals) {
    const std::string& file = profile.parts()[part].database.name();
    if (std::ranges::none_of(with_events,
                             [&](ProcessId id) { return profile.part_of(id) == part; }))
      throw UsageError("{} has only totals, which cannot be filtered by time or by range", file);
    terminal::print_message(
        sformat("{} also has totals. They cannot be filtered, and are left out", file),
        terminal::Style::warning);
  }
}

}  // namespace

std::string Inputs::file_help() {
  return "FILE is a report, a capture or a folder of captures; a report, an export or the printed "
         "tables of nsys, ncu or nvprof; a Chrome trace; or a profile of XLA or Proton.";
}

Inputs::Inputs(Options& options) {
  options.value(
      "--filter-time", "[START]/[END]",
      [this](const std::string& text) {
        time_ = analysis::parse_time_filter(text);
        filter_arguments_ = {"--filter-time", text};
      },
      "Use only the events that overlap this interval, such as 2s/2.5s. A number without a unit is "
      "in nanoseconds.");
  options.value(
      "--filter-nvtx", "NAME[@DOMAIN][/INDEX]",
      [this](const std::string& text) {
        range_ = analysis::RangeFilter::parse(text);
        filter_arguments_ = {"--filter-nvtx", text};
      },
      "Use only the events that overlap this NVTX range. INDEX selects among the ranges of that "
      "name, and the default is 0, the first.");
}

report::Profile Inputs::open(const Words& files) const {
  if (time_ && range_) throw UsageError("specify --filter-time or --filter-nvtx, not both");
  allow_many_open_files();  // Every report stays open.
  std::vector<report::ReportSource> reports;
  const auto needs_tool = [](const std::string& file) {
    return !readers::tool_to_convert(file).empty();
  };
  const terminal::Progress progress(
      "reading " + (files.size() == 1 ? files.front() : sformat("{} files", files.size())),
      std::ranges::none_of(files, needs_tool));
  for (const std::string& file : files) {
    reports.push_back(open_with_conversion(file));
    if (files.size() > 1) reports.back().database.shrink();
  }
  report::Profile profile(std::move(reports));
  if (time_ || range_) check_totals_under_filter(profile);
  analysis::align_clocks(profile);
  if (range_) analysis::limit_to_range(profile, *range_);
  for (std::size_t part = 0; time_ && part < files.size(); ++part) profile.limit(part, *time_);
  return profile;
}

Words Inputs::arguments_for(Words files) const {
  for (std::string& file : files) {
    if (file.starts_with('-')) file.insert(0, "./");
  }
  files.insert(files.end(), filter_arguments_.begin(), filter_arguments_.end());
  return files;
}

void check_not_an_input(const Words& inputs, const Path& output) {
  for (const std::string& file : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(file, output, absent))
      throw UsageError("{} is an input, so it cannot be the output", output.native());
  }
}

}  // namespace warpmeter::cmdline

#include "terminal/summary.h"

#include <cmath>

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "terminal/columns.h"

namespace warpmeter::terminal {
namespace {

using analysis::Overview;
using analysis::Statistics;
using analysis::Total;
using Line = std::vector<std::string>;

constexpr std::string_view unknown = "?";

std::string total_time(const Statistics& time) {
  return time.measured > 0 ? format_time(Duration{time.total}) : std::string(unknown);
}

std::string median_time(const Statistics& time) {
  return time.measured > 0 ? format_time(time.median) : std::string(unknown);
}

std::string share(const Statistics& part, const Statistics& whole) {
  const auto percent = analysis::percent_of(part, whole);
  return percent ? sformat("{:.1f}%", *percent) : std::string(unknown);
}

std::string ending(const RunEnd& end) {
  const std::string time = format_time(end.time);
  if (end.signal) return sformat("was ended by {} after {}", signal_name(*end.signal), time);
  return sformat("exited with status {} after {}", end.exit_code.value_or(0), time);
}

void write_heading(const Terminal& out, const Overview& overview) {
  const auto [whole, fate] = heading_of(overview);
  const std::size_t room = std::max(out.width, fate.size() + 20) - fate.size() - 1;
  const std::string command = elide(printable(whole), room);
  out.line(out.styled(Style::strong, command) + (fate.empty() ? "" : " " + fate));
}

std::string bar(const Terminal& out, double fraction) {
  const int cells = out.width >= 80 ? 20 : 10;
  const long filled = std::lround(fraction * cells);
  return sformat("[{}{}]", out.styled(Style::good, std::string(filled, '#')),
                 out.styled(Style::faint, std::string(cells - filled, '.')));
}

void write_gpu(const Terminal& out, const analysis::GpuUtilization& gpu, bool one_of_many) {
  std::string name = gpu.device.name;
  // Ordinals repeat between processes that see different GPUs.
  if (one_of_many && !gpu.device.uuid.empty()) name += " GPU-" + gpu.device.uuid.substr(0, 8);
  out.line();
  out.line(sformat("{}  {}", out.styled(Style::strong, sformat("GPU {}", gpu.device.ordinal)),
                   elide(printable(name), out.width - 16)));
  const Duration span = gpu.busy + gpu.idle;
  if (span <= Duration{}) return out.line("  Its busy time is not known.");
  const double busy = to_seconds(gpu.busy) / to_seconds(span);
  const std::string figures =
      sformat("{}busy {:.1f}%, idle {:.1f}% of {}", gpu.estimated ? "about: " : "", 100 * busy,
              100 * (1 - busy), format_time(span));
  const std::string_view extent = out.width >= 92 ? " from its first work to its last" : "";
  out.line(sformat("  {} {}{}", bar(out, busy), figures, out.styled(Style::faint, extent)));
}

// A titled table of the first few groups. Names come last and take the room that is left.
template <class Group>
struct Section {
  std::string_view title;
  std::string note;
  std::size_t most_rows = 0;
  Line heading;
  std::function<Line(const Group&)> figures;
  std::function<std::string(const Group&, std::size_t room)> name;

  void write(const Terminal& out, const std::vector<Group>& groups) const {
    if (groups.empty()) return;
    // A line that says "and 1 more" might as well show it.
    const std::size_t shown = groups.size() <= most_rows + 1 ? groups.size() : most_rows;
    Columns columns;
    columns.measure(heading);
    columns.align_left(heading.size() - 1);
    std::vector<Line> lines;
    for (std::size_t at = 0; at < shown; ++at)
      columns.measure(lines.emplace_back(figures(groups[at])));
    const std::size_t offset = columns.last_offset();
    const std::size_t room = std::max(out.width, offset + 12) - offset;

    out.line();
    out.line(sformat("{}  {}", out.styled(Style::strong, title), note));
    out.line(out.styled(Style::faint, columns.set(heading)));
    for (std::size_t at = 0; at < shown; ++at) {
      lines[at].push_back(elide(printable(name(groups[at], room)), room));
      out.line(columns.set(lines[at]));
    }
    if (shown < groups.size()) {
      const std::string more = sformat("and {} more", format_count(groups.size() - shown));
      out.line(std::string(offset, ' ') + out.styled(Style::faint, more));
    }
  }
};

std::string count_and_time(const Statistics& whole, const std::string& count) {
  std::string text = whole.measured > 0 ? sformat("{}, {}", count, total_time(whole)) : count;
  if (whole.measured < whole.count) {
    text += sformat(" ({} with no duration)", format_count(whole.count - whole.measured));
  }
  return text;
}

auto time_figures(const Statistics& whole) {
  return [whole](const Total& group) -> Line {
    return {share(group.time, whole), total_time(group.time), format_count(group.time.count),
            median_time(group.time)};
  };
}

void write_kernels(const Terminal& out, const std::vector<Total>& kernels) {
  const Statistics whole = overall(kernels);
  Section<Total>{"Kernels",
                 count_and_time(whole, pluralize(whole.count, "launch", "launches")),
                 10,
                 {"Share", "Total", "Count", "Median", "Kernel"},
                 time_figures(whole),
                 [](const Total& group, std::size_t room) { return short_name(group.name, room); }}
      .write(out, kernels);
}

void write_calls(const Terminal& out, const std::vector<Total>& calls) {
  const Statistics whole = overall(calls);
  Section<Total>{
      "CUDA calls",
      count_and_time(whole, pluralize(whole.count, "call")),
      5,
      {"Share", "Total", "Count", "Median", "Call"},
      time_figures(whole),
      [](const Total& group, std::size_t) { return group.name.substr(0, group.name.rfind("_v")); }}
      .write(out, calls);
}

void write_transfers(const Terminal& out, const std::vector<analysis::TransferTotal>& transfers) {
  using Group = analysis::TransferTotal;
  const Statistics whole = overall(transfers);
  Section<Group>{"Copies and memsets",
                 count_and_time(whole, pluralize(whole.count, "operation")),
                 6,
                 {"Total", "Count", "Size", "Bandwidth", "Operation"},
                 [](const Group& group) -> Line {
                   return {total_time(group.time), format_count(group.time.count),
                           format_bytes(static_cast<double>(group.bytes.total)),
                           group.bytes_per_second ? format_bytes(*group.bytes_per_second) + "/s"
                                                  : std::string(unknown)};
                 },
                 [](const Group& group, std::size_t) { return group.plain_name; }}
      .write(out, transfers);
}

void write_ranges(const Terminal& out, const Overview& overview) {
  using Group = analysis::RangeTotal;
  const auto on_gpu = [&](const Group& group) {
    const auto found = std::ranges::find(overview.projections, group.range, &Group::range);
    return found != overview.projections.end() ? total_time(found->work) : "-";
  };
  Section<Group>{"NVTX",
                 pluralize(overall(overview.ranges).count, "range"),
                 6,
                 {"On host", "Count", "Median", "On GPU", "Range"},
                 [&](const Group& group) -> Line {
                   return {total_time(group.time), format_count(group.time.count),
                           median_time(group.time), on_gpu(group)};
                 },
                 [](const Group& group, std::size_t) {
                   return group.range.domain.empty() ? std::string(group.range.text) : group.name;
                 }}
      .write(out, overview.ranges);
}

void write_job(const Terminal& out, const analysis::Job& job) {
  using analysis::Rank;
  constexpr std::size_t most_rows = 8;
  std::vector<Rank> ranks = job.ranks;
  std::ranges::stable_sort(ranks, std::greater{}, &Rank::compute);
  const auto time = [](std::int64_t count) {
    return count > 0 ? format_time(Duration{count}) : "-";
  };
  const std::string spread = sformat(
      "{}, computing for {} to {} (median {})", format_count(ranks.size()),
      format_time(Duration{ranks.back().compute}), format_time(Duration{ranks.front().compute}),
      format_time(Duration{ranks[ranks.size() / 2].compute}));
  Section<Rank>{"Ranks",
                spread,
                most_rows,
                {"Compute", "NCCL", "Copies", "Kernels", "Rank"},
                [&](const Rank& rank) -> Line {
                  return {time(rank.compute), time(rank.communication), time(rank.transfers),
                          format_count(rank.kernels)};
                },
                [](const Rank& rank, std::size_t) { return rank.title(); }}
      .write(out, ranks);
  const Rank* straggler = job.straggler();
  if (straggler == nullptr) return out.line("  No rank holds the others up.");
  out.line(sformat(fmt::runtime(job.by_communication
                                    ? "  Straggler: {}. The others wait {} for it."
                                    : "  Straggler: {}, with {} more GPU work than the others."),
                   printable(straggler->title()), format_time(job.delay)));
}

// Of many, the busiest and the idlest.
void write_gpus(const Terminal& out, const std::vector<analysis::GpuUtilization>& gpus) {
  constexpr std::size_t most_shown = 8;
  if (gpus.size() <= most_shown) {
    for (const auto& gpu : gpus) write_gpu(out, gpu, gpus.size() > 1);
    return;
  }
  const auto [idlest, busiest] = std::ranges::minmax(gpus, {}, &analysis::GpuUtilization::busy);
  out.line(sformat("\nThe busiest and the least busy of {} GPUs:", format_count(gpus.size())));
  write_gpu(out, busiest, true);
  write_gpu(out, idlest, true);
}

}  // namespace

Heading heading_of(const Overview& overview) {
  if (overview.runs.empty()) return {"Part of a run", ""};
  std::string fate = sformat("and {}", pluralize(overview.runs.size() - 1, "other run"));
  if (overview.runs.size() == 1) {
    fate = overview.ends.empty() ? "was not seen to end" : ending(overview.ends.front());
    const std::string& tool = overview.runs.front().tool;
    if (!tool.empty()) fate = "as recorded by " + elide(printable(tool), 20);
  }
  if (overview.cuda_processes > 1) fate += sformat(" ({} CUDA processes)", overview.cuda_processes);
  return {overview.runs.front().command, fate};
}

void write_summary(const Terminal& out, const Overview& overview) {
  write_heading(out, overview);
  write_gpus(out, overview.gpus);
  if (overview.gpus.empty() && overview.cuda_processes > 0) {
    out.line();
    out.line("CUDA was started, but no kernel, copy or memset was recorded.");
  }
  if (!overview.job.ranks.empty()) write_job(out, overview.job);
  write_kernels(out, overview.kernels);
  write_transfers(out, overview.transfers);
  write_calls(out, overview.calls);
  write_ranges(out, overview);
}

}  // namespace warpmeter::terminal

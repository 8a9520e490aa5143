#include "terminal/summary_sections.h"

#include <algorithm>
#include <memory>
#include <ranges>

#include "analysis/timeline/kernel_variants.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "wording/failures.h"
#include "wording/findings.h"
#include "wording/memory.h"
#include "wording/steps.h"

namespace warpmeter::terminal {
namespace {

using analysis::Overview;
using analysis::Statistics;
using analysis::Total;

constexpr std::string_view unknown = "?";

struct ShownCosts : analysis::CostScope {
  double divisor = static_cast<double>(steps.value_or(1));
  std::string note = steps ? "in each step" : "in the whole run";

  [[nodiscard]] std::string time(Duration total) const {
    return total > Duration{} ? format_time(in_nanoseconds(total) / divisor) : "-";
  }
  [[nodiscard]] std::string count(std::int64_t total) const {
    const double mean = static_cast<double>(total) / divisor;
    if (total == 0) return "-";
    return mean < 0.95 ? sformat("{:.2f}", mean) : format_count(std::llround(mean));
  }
};

std::string total_time(const Statistics& time) {
  return time.measured > 0 ? format_time(Duration{time.total}) : std::string(unknown);
}

std::string median_time(const Statistics& time) {
  return time.has_median() ? format_time(time.median) : std::string(unknown);
}

std::string share(const Statistics& part, const Statistics& total) {
  const auto percent = analysis::percent_of(part, total);
  return percent ? sformat("{:.1f}%", *percent) : std::string(unknown);
}

std::string count_and_time(const Statistics& total, const std::string& count) {
  std::string text = total.measured > 0 ? sformat("{}, {}", count, total_time(total)) : count;
  if (total.measured < total.count) {
    text += sformat(" ({} with no duration)", format_count(total.count - total.measured));
  }
  return text;
}

auto time_cells(const Statistics& total) {
  return [total](const Total& group) -> Line {
    return {share(group.time, total), total_time(group.time), format_count(group.time.count),
            median_time(group.time)};
  };
}

std::string describe_straggler(const analysis::Job& job) {
  if (const analysis::Rank* straggler = job.straggler()) {
    return sformat("Straggler: {}: {}.", printable(straggler->title()),
                   wording::describe_delay(job.measure, job.delay));
  }
  const bool saw_waits =
      job.measure == analysis::Job::Measure::nccl_waits || job.ranks[0].host_wait;
  return saw_waits ? "No rank delays the others."
                   : "The ranks have equal GPU work. Their waits were not recorded.";
}

}  // namespace

Section lines_section(const analysis::Attribution& attribution) {
  using analysis::LineTotal;
  const ShownCosts scope{attribution.summary_scope()};
  const auto lines = line_totals(attribution.sites, scope.costs);
  if (std::ranges::none_of(lines,
                           [](const LineTotal& total) { return static_cast<bool>(total.line); }))
    return {};
  const bool has_numbers = std::ranges::any_of(
      lines, [](const LineTotal& total) { return total.line.line.has_value(); });
  return Section{"Lines",
                 scope.note + (has_numbers ? "" : "; compile with -g for line numbers"),
                 {"On GPU", "Launches", "GPU idle", "Wait", "Line"}}
      .with_rows(
          lines, 6,
          [&](const LineTotal& total) -> Line {
            const analysis::Cost& cost = total.cost;
            return {scope.time(cost.gpu_time), scope.count(cost.launches), scope.time(cost.idle),
                    scope.time(cost.wait)};
          },
          [](const LineTotal& total, std::size_t) { return wording::describe_line_total(total); });
}

// A program with no framework would only get its kernels again.
Section operators_section(const report::Profile& profile,
                          const analysis::Attribution& attribution) {
  using analysis::OperatorTotal;
  const ShownCosts scope{attribution.summary_scope()};
  const bool has_operators = std::ranges::any_of(scope.costs, [&](const auto& entry) {
    const analysis::CallSite& site = attribution.sites[entry.first.stack];
    return site.torch_operator || site.generated_line;
  });
  if (!has_operators) return {};
  return Section{"Operators", scope.note, {"On GPU", "Launches", "Operator"}}.with_rows(
      operator_totals(profile, attribution.sites, scope.costs, analysis::OperatorGrouping::by_name),
      6,
      [&](const OperatorTotal& total) -> Line {
        return {scope.time(total.cost.gpu_time), scope.count(total.cost.launches)};
      },
      [](const OperatorTotal& total, std::size_t) {
        return wording::describe_operator(total.key);
      });
}

Section failed_calls_section(const report::Profile& profile, const analysis::CallSites& sites,
                             const analysis::Failures& failures) {
  using wording::FailedCallText;
  const auto calls = wording::describe_failed_calls(profile, sites, failures);
  if (calls.empty()) return {};
  std::int64_t count = 0;
  for (const FailedCallText& call : calls) count += call.count;
  return Section{"Failed calls", pluralize(count, "call"), {"Count", "Error", "Call"}, {1}}
      .with_rows(
          calls, 5,
          [](const FailedCallText& call) -> Line { return {format_count(call.count), call.error}; },
          [](const FailedCallText& call, std::size_t) {
            return call.line.empty() ? call.call : sformat("{} at {}", call.call, call.line);
          });
}

Section memory_section(const report::Profile& profile, const std::vector<analysis::MemoryUse>& uses,
                       const analysis::Failures& failures) {
  using analysis::MemoryLine;
  constexpr std::size_t max_rows = 4;
  const auto text = wording::describe_memory(profile, uses, failures);
  if (!text) return {};
  std::vector<MemoryLine> lines = text->use->lines;
  std::erase_if(lines,
                [](const MemoryLine& line) { return line.at_peak == 0 && line.at_end == 0; });
  // The line that grows fastest is shown, however little it holds so far.
  const auto fastest = std::ranges::max_element(lines, {}, &MemoryLine::growth);
  const bool grows = fastest != lines.end() && fastest->growth;
  if (grows && fastest - lines.begin() >= std::ptrdiff_t{max_rows})
    std::rotate(lines.begin() + max_rows - 1, fastest, fastest + 1);
  Line heading{"At peak", "At end", "Kind", "Line"};
  if (grows) heading.insert(heading.begin() + 2, "Each step");
  const auto size = [](std::uint64_t bytes) {
    return bytes > 0 ? wording::describe_bytes(bytes) : "-";
  };
  return Section{.title = "Memory",
                 .note = text->headline,
                 .heading = heading,
                 .text_columns = {heading.size() - 2},
                 .footnote = text->notes}
      .with_rows(
          lines, max_rows,
          [&](const MemoryLine& line) {
            Line cells{size(line.at_peak), size(line.at_end)};
            if (grows) cells.push_back(line.growth ? "+" + format_bytes(*line.growth) : "-");
            cells.emplace_back(label(line.kind));
            return cells;
          },
          [](const MemoryLine& line, std::size_t) { return wording::describe_holder(line); });
}

Section ranks_section(const analysis::Job& job) {
  using analysis::Rank;
  if (job.ranks.empty()) return {};
  std::vector<Rank> ranks = job.ranks;
  std::ranges::stable_sort(ranks, std::greater{}, &Rank::compute);
  const auto time = [](std::int64_t count) {
    return count > 0 ? format_time(Duration{count}) : "-";
  };
  return Section{
      .title = "Ranks",
      .note = sformat("{}, computing for {} to {} (median {})", format_count(ranks.size()),
                      format_time(Duration{ranks.back().compute}),
                      format_time(Duration{ranks.front().compute}),
                      format_time(Duration{ranks[ranks.size() / 2].compute})),
      .heading = {"Compute", "NCCL", "Copies", "Kernels", "Rank"},
      .footnote = describe_straggler(job)}
      .with_rows(
          ranks, 8,
          [&](const Rank& rank) -> Line {
            return {time(rank.compute), time(rank.communication), time(rank.transfers),
                    format_count(rank.kernels)};
          },
          [](const Rank& rank, std::size_t) { return printable(rank.title()); });
}

Section kernels_section(const report::Profile& profile, const Overview& overview,
                        const analysis::Attribution& attribution,
                        const analysis::Failures& failures) {
  constexpr std::size_t max_rows = 10;
  const auto steady =
      failures.ended_run ? std::nullopt : analysis::steady_kernel_totals(profile, attribution);
  const std::vector<Total>& kernels = steady ? *steady : overview.kernels;
  if (kernels.empty()) return {};
  const Statistics total = overall(kernels);
  auto names = std::make_shared<std::vector<std::string>>();
  for (const Total& kernel : kernels | std::views::take(max_rows + 1))
    names->push_back(kernel.name);
  return Section{"Kernels",
                 count_and_time(total, pluralize(total.count, "launch", "launches")) +
                     (steady ? ", in the steps after the warm-up" : ""),
                 {"Share", "Total", "Count", "Median", "Kernel"}}
      .with_rows(kernels, max_rows, time_cells(total),
                 [names](const Total& group, std::size_t room) {
                   const std::vector<std::string_view> others(names->begin(), names->end());
                   return distinct_short_name(group.name, others, room);
                 });
}

Section variants_section(const report::Profile& profile) {
  using analysis::VariantTotal;
  const std::vector<VariantTotal> variants = analysis::variant_totals(profile);
  if (variants.empty()) return {};
  return Section{"Variants",
                 "kernels that share a name and differ in code, the fastest first",
                 {"Median", "Count", "Registers", "Occupancy", "Ran last", "Kernel"}}
      .with_rows(
          variants, 8,
          [](const VariantTotal& variant) -> Line {
            return {
                median_time(variant.time), format_count(variant.time.count),
                format_count(variant.shape.registers),
                variant.occupancy ? sformat("{:.1f}%", *variant.occupancy) : std::string(unknown),
                variant.ran_last ? "yes" : "-"};
          },
          [](const VariantTotal& variant, std::size_t room) {
            return printable(short_name(variant.name, room));
          });
}

Section transfers_section(const Overview& overview) {
  using Group = analysis::TransferTotal;
  if (overview.transfers.empty()) return {};
  const Statistics total = overall(overview.transfers);
  return Section{"Copies and memsets",
                 count_and_time(total, pluralize(total.count, "operation")),
                 {"Total", "Count", "Size", "Bandwidth", "Operation"}}
      .with_rows(
          overview.transfers, 6,
          [](const Group& group) -> Line {
            return {total_time(group.time), format_count(group.time.count),
                    group.bytes.measured > 0 ? format_bytes(static_cast<double>(group.bytes.total))
                                             : std::string(unknown),
                    group.bytes_per_second ? format_bytes(*group.bytes_per_second) + "/s"
                                           : std::string(unknown)};
          },
          [](const Group& group, std::size_t) { return group.plain_name; });
}

Section calls_section(const Overview& overview) {
  if (overview.calls.empty()) return {};
  const Statistics total = overall(overview.calls);
  return Section{"CUDA calls",
                 count_and_time(total, pluralize(total.count, "call")),
                 {"Share", "Total", "Count", "Median", "Call"}}
      .with_rows(overview.calls, 5, time_cells(total), [](const Total& group, std::size_t) {
        return printable(group.name.substr(0, group.name.rfind("_v")));
      });
}

Section ranges_section(const Overview& overview) {
  using Group = analysis::RangeTotal;
  if (overview.ranges.empty()) return {};
  std::map<analysis::RangeName, Statistics> work;
  for (const analysis::Projection& range : overview.projections) work[range.range] = range.work;
  // A range in which a graph was captured is short on the host, and may be long on the GPU.
  std::vector<Group> ranges = overview.ranges;
  std::ranges::stable_sort(ranges, std::greater{}, [&](const Group& group) {
    return std::max(group.time.total, work.contains(group.range) ? work.at(group.range).total : 0);
  });
  return Section{"NVTX",
                 pluralize(overall(overview.ranges).count, "range"),
                 {"On host", "Count", "Median", "On GPU", "Range"}}
      .with_rows(
          ranges, 6,
          [&](const Group& group) -> Line {
            return {total_time(group.time), format_count(group.time.count), median_time(group.time),
                    work.contains(group.range) ? total_time(work.at(group.range)) : "-"};
          },
          [](const Group& group, std::size_t) {
            return printable(group.range.domain.empty() ? group.range.text : group.name);
          });
}

}  // namespace warpmeter::terminal

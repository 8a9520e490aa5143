// The summary in Markdown, for a pull request or a coding agent. It is cut to a fixed size.

#include <ranges>

#include "analysis/metrics/kernel_metrics.h"
#include "analysis/metrics/leading_launches.h"
#include "base/format.h"
#include "base/units.h"
#include "model/names.h"
#include "terminal/advice.h"
#include "terminal/collectives.h"
#include "terminal/failures.h"
#include "terminal/markdown.h"
#include "terminal/summary.h"
#include "terminal/summary_sections.h"
#include "wording/heading.h"
#include "wording/steps.h"
#include "wording/verdict.h"
#include "wording/warnings.h"

namespace warpmeter::terminal {
namespace {

using markdown::code;
using markdown::prose;

constexpr std::size_t max_bytes = 3999;
constexpr std::size_t max_items = 3;  // of a list

// A part of the text, at any size.
using Block = std::function<std::string(markdown::TableSize)>;

Block fixed(std::string text) {
  return [text = std::move(text)](markdown::TableSize) { return text; };
}

Block table(Section section) {
  return [section = std::move(section)](markdown::TableSize size) {
    return markdown::section(section, size);
  };
}

Block list(std::string_view title, std::vector<std::string> items) {
  return [title, items = std::move(items)](markdown::TableSize size) {
    const std::size_t shown = std::min({items.size(), size.rows, max_items});
    std::string text = items.empty() ? "" : sformat("\n**{}**\n\n", title);
    for (const std::string& item : items | std::views::take(shown)) text += sformat("- {}\n", item);
    return shown < items.size() ? sformat("{}- and {} more\n", text, items.size() - shown) : text;
  };
}

Block failure_list(std::vector<wording::FailureText> texts) {
  return [texts = std::move(texts)](markdown::TableSize size) {
    return failures_as_markdown(texts, 2 * size.rows);
  };
}

std::string heading(const analysis::Overview& overview) {
  const auto [command, status] = wording::heading_of(overview);
  std::string text = sformat("### warpmeter summary\n\n{} {}.\n",
                             code(elide(printable(command), 120)), prose(status));
  if (overview.gpus.empty() && overview.cuda_processes > 0)
    text += sformat("\n{}\n", wording::no_gpu_work);
  return text;
}

std::string steps(const Summary& summary) {
  const auto text = wording::describe_steps(summary.profile, summary.attribution);
  if (!text) return "";
  std::vector<std::string> parts;
  for (const auto& [name, time, is_idle] : text->parts) {
    const double percent = 100 * time / text->step_time;
    if (percent >= 0.5)
      parts.push_back(sformat("{} {} ({:.0f}%)", name, format_time(time), percent));
  }
  return sformat("\n**Steps**: {}. Of these: {}. {}\n", text->headline, join(parts, "; "),
                 prose(text->warm_up));
}

std::vector<std::string> gpus(const analysis::Overview& overview) {
  std::vector<std::string> items;
  items.reserve(overview.gpus.size());
  for (const analysis::GpuUtilization& gpu : overview.gpus) {
    items.push_back(sformat("GPU {}, {}: {}", gpu.device.ordinal,
                            prose(elide(printable(gpu.device.name), 40)),
                            gpu.busy + gpu.idle > Duration{} ? wording::describe_utilization(gpu)
                                                             : "its busy time is unknown"));
  }
  return items;
}

std::vector<std::string> limiters(const report::Profile& profile) {
  std::vector<std::string> items;
  const auto analyses = analysis::read_kernel_analyses(profile);
  for (const analysis::KernelAnalysis* launch : analysis::leading_launches(profile, analyses)) {
    std::string& item = items.emplace_back();
    if (items.size() > max_items) continue;
    item = code(elide(printable(short_name(profile.variant_name(launch->kernel), 60)), 60)) + ":";
    for (const wording::VerdictItem& statement :
         wording::describe_verdict(profile, analysis::verdict_on(profile, *launch))) {
      if (statement.topic == analysis::verdict::Limit::topic) item += " " + prose(statement.text);
    }
  }
  return items;
}

std::vector<std::string> findings(const Summary& summary) {
  std::vector<std::string> items;
  items.reserve(summary.advice.findings.size());
  for (const advice::Finding& finding : summary.advice.findings)
    items.push_back(prose(brief_finding(summary.profile, summary.advice, finding)));
  return items;
}

// Every warning is named, however little room there is.
std::string warnings(const report::Profile& profile) {
  std::vector<std::string> items;
  for (const wording::Warning& warning : wording::warnings_of(profile)) {
    items.push_back(code(elide(printable(warning.cause_id), 40)));
    if (items.size() <= max_items && warning.cause != nullptr)
      items.back() += sformat(" ({})", prose(trim(warning.cause->summary, ".")));
  }
  return items.empty() ? "" : sformat("\n**Warnings**: {}.\n", join(items, "; "));
}

std::string commands(const Summary& summary, const Words& arguments) {
  std::string input = printable(shell_join(arguments));
  if (input.size() > 80 || contains(input, "`")) input = "FILE...";
  std::vector<std::string> reports{"cuda_gpu_kern_sum"};
  if (summary.attribution.summary_scope().steps) reports.emplace_back("step_trace");
  if (!summary.attribution.sites.empty()) reports.emplace_back("line_sum");
  if (!summary.memory.empty()) reports.emplace_back("memory_sum");
  const bool has_metrics = analysis::has_kernel_metrics(summary.profile);
  if (has_metrics) reports.emplace_back("kernel_verdicts");
  return sformat(
      "\n**More**: `warpmeter advise {0}` gives each finding's evidence and fix, and the warnings "
      "in full. `warpmeter stats {0} -r {1} --format csv` gives whole tables.{2}\n",
      input, join(reports, ","),
      has_metrics ? ""
                  : " To see what limits each kernel, record with `warpmeter run --metrics all`.");
}

}  // namespace

// The tables shrink until all fits. A block that does not fit even then is left out.
void write_summary_as_markdown(const Terminal& out, const Summary& summary,
                               const Words& arguments) {
  const auto& [profile, overview, attribution, advice, memory] = summary;
  const analysis::Failures& failures = advice.failures;
  const auto unless_failed = [&](const Block& block) {
    return failures.ended_run ? fixed("") : block;
  };
  const std::string ending = commands(summary, arguments);
  const std::vector<Block> blocks{
      fixed(heading(overview)),
      failure_list(wording::describe_first_failures(profile, failures)),
      fixed(warnings(profile)),
      table(failed_calls_section(profile, attribution.sites, failures)),
      unless_failed(fixed(steps(summary))),
      unless_failed(list("GPUs, from first to last work", gpus(overview))),
      list("Advice", findings(summary)),
      unless_failed(table(lines_section(attribution))),
      unless_failed(table(operators_section(profile, attribution))),
      table(memory_section(profile, memory, failures)),
      table(ranks_section(attribution.job)),
      table(collectives_section(profile)),
      table(kernels_section(profile, overview, attribution, failures)),
      table(variants_section(profile)),
      list("What limits the costliest kernels", limiters(profile)),
      table(transfers_section(overview)),
      table(calls_section(overview)),
      table(ranges_section(overview))};
  std::string text;
  for (const markdown::TableSize size :
       std::to_array<markdown::TableSize>({{5, 72}, {4, 64}, {3, 56}, {2, 48}, {1, 48}})) {
    text.clear();
    bool has_all = true;
    for (const Block& block : blocks) {
      const std::string part = block(size);
      const bool fits = text.size() + part.size() + ending.size() <= max_bytes;
      if (fits) text += part;
      has_all &= fits;
    }
    if (has_all) break;
  }
  out.write(text + ending);
}

}  // namespace warpmeter::terminal

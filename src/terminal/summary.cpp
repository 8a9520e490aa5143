#include "terminal/summary.h"

#include <algorithm>

#include "base/format.h"
#include "base/units.h"
#include "terminal/advice.h"
#include "terminal/collectives.h"
#include "terminal/failures.h"
#include "terminal/gpu_metrics.h"
#include "terminal/metrics.h"
#include "terminal/notices.h"
#include "terminal/progress.h"
#include "terminal/summary_sections.h"
#include "wording/heading.h"
#include "wording/steps.h"

namespace warpmeter::terminal {
namespace {

std::string bar(const Terminal& out, double fraction) {
  const int cells = out.width >= 80 ? 20 : 10;
  const long filled = std::lround(fraction * cells);
  return sformat("[{}{}]", out.styled(Style::good, std::string(filled, '#')),
                 out.styled(Style::faint, std::string(cells - filled, '.')));
}

void write_heading(const Terminal& out, const analysis::Overview& overview) {
  const auto [full_command, status] = wording::heading_of(overview);
  const std::size_t room = std::max(out.width, status.size() + 20) - status.size() - 1;
  const std::string command = elide(printable(full_command), room);
  out.line(out.styled(Style::strong, command) + (status.empty() ? "" : " " + status));
}

void write_steps(const Terminal& out, const wording::StepsText& text) {
  double idle = 0;
  for (const auto& part : text.parts) idle += part.is_idle ? part.time / text.step_time : 0;
  out.line();
  out.line(
      sformat("{}  {}", out.styled(Style::strong, "Steps"), elide(text.headline, out.width - 7)));
  out.line(
      sformat("  {} busy {:.1f}%, idle {:.1f}%", bar(out, 1 - idle), 100 * (1 - idle), 100 * idle));
  for (const auto& [name, time, is_idle] : text.parts) {
    const double percent = 100 * time / text.step_time;
    if (percent >= 0.5)
      out.line(sformat("  {:5.1f}%  {:>7}  {}", percent, format_time(time), name));
  }
  write_wrapped(out, "  ", text.warm_up);
}

void write_gpu(const Terminal& out, const analysis::GpuUtilization& gpu, bool one_of_many) {
  std::string name = gpu.device.name;
  // Processes with different visible GPUs use the same ordinals, so the UUID tells them apart.
  if (one_of_many && !gpu.device.uuid.empty()) name += " GPU-" + gpu.device.uuid.substr(0, 8);
  out.line();
  out.line(sformat("{}  {}", out.styled(Style::strong, sformat("GPU {}", gpu.device.ordinal)),
                   elide(printable(name), out.width - 16)));
  const Duration span = gpu.busy + gpu.idle;
  if (span <= Duration{}) return out.line("  Its busy time is unknown.");
  const std::string_view extent = out.width >= 92 ? " from first to last GPU work" : "";
  out.line(sformat("  {} {}{}", bar(out, to_seconds(gpu.busy) / to_seconds(span)),
                   wording::describe_utilization(gpu), out.styled(Style::faint, extent)));
}

// If there are many GPUs, only the busiest and the least busy are shown.
void write_gpus(const Terminal& out, const std::vector<analysis::GpuUtilization>& gpus) {
  constexpr std::size_t max_shown = 8;
  if (gpus.size() <= max_shown) {
    for (const auto& gpu : gpus) write_gpu(out, gpu, gpus.size() > 1);
    return;
  }
  const auto [least_busy, busiest] = std::ranges::minmax(gpus, {}, &analysis::GpuUtilization::busy);
  out.line(sformat("\nThe busiest and the least busy of {} GPUs:", format_count(gpus.size())));
  write_gpu(out, busiest, true);
  write_gpu(out, least_busy, true);
}

void write_time_spent(const Terminal& out, const Summary& summary) {
  const auto& [profile, overview, attribution, advice, memory] = summary;
  if (const auto steps = wording::describe_steps(profile, attribution)) write_steps(out, *steps);
  write_section(out, lines_section(attribution));
  write_section(out, operators_section(profile, attribution));
  write_gpus(out, overview.gpus);
}

}  // namespace

Summary::Summary(const report::Profile& summarised)
    : profile(summarised),
      overview(analysis::overview_of(profile)),
      attribution(profile),
      advice(advice::advise(profile, attribution)),
      memory(analysis::memory_use(profile, attribution, advice.failures.times())) {}

Summary summarise(const report::Profile& profile) {
  const Progress progress("summarising");
  return Summary(profile);
}

void write_summary(const Terminal& out, const Summary& summary, bool on_this_machine) {
  const auto& [profile, overview, attribution, advice, memory] = summary;
  const analysis::Failures& failures = advice.failures;
  write_heading(out, overview);
  write_failures(out, wording::describe_first_failures(profile, failures));
  write_section(out, failed_calls_section(profile, attribution.sites, failures));
  // Steps and idle time leave out the work that never finished, which may be most of the run.
  if (!failures.ended_run) write_time_spent(out, summary);
  if (overview.gpus.empty() && overview.cuda_processes > 0) {
    out.line();
    out.line(wording::no_gpu_work);
  }
  for (const Section& section :
       {memory_section(profile, memory, failures), ranks_section(attribution.job),
        collectives_section(profile), kernels_section(profile, overview, attribution, failures),
        variants_section(profile), transfers_section(overview), calls_section(overview),
        ranges_section(overview)}) {
    write_section(out, section);
  }
  write_gpu_metrics(out, profile);
  write_top_metrics(out, profile);
  write_top_advice(out, profile, advice);
  write_notices(out, profile, on_this_machine);
}

}  // namespace warpmeter::terminal

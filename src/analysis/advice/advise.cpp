#include "analysis/advice/advise.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "analysis/advice/rules.h"

namespace warpmeter::advice {
namespace {

// A smaller saving could not be distinguished from noise after the fix.
constexpr double min_share = 0.02;
constexpr double min_saving_ns = 20'000;

// The lengths that a process's savings are measured against, in nanoseconds.
struct Phases {
  double whole = 0;
  double steady = 0;
  double kernels = 0;  // their total time
};

// A rank that is late because of its host has its idle time at the line to blame.
Finding straggler_finding(const analysis::Attribution& attribution) {
  const analysis::Job& job = attribution.job;
  const analysis::Rank& rank = *job.straggler();
  Finding finding{.evidence = Straggler{rank, job.delay, job.measure},
                  .saving = {in_nanoseconds(job.delay)},
                  .process = rank.process.id};
  const analysis::ProcessAttribution* process = attribution.find(rank.process.id);
  if (process == nullptr || job.measure == analysis::Job::Measure::gpu_work) return finding;
  Duration idle{};
  for (const auto& [key, cost] : process->steady_costs) {
    if (attribution.sites[key.stack].may_wait_for_peers) continue;
    finding.saving.by_stack[key.stack] += in_nanoseconds(cost.idle);
    idle += cost.idle;
  }
  if (idle < job.delay / 2) finding.saving.by_stack.clear();
  return finding;
}

// The other ranks' idle time is a symptom of the straggler, and is not theirs to fix.
bool is_wait_for(const analysis::Rank& straggler, const CallSites& sites, const Finding& finding) {
  if (finding.process == straggler.process.id || !std::holds_alternative<GpuIdle>(finding.evidence))
    return false;
  double waiting = 0;
  for (const auto& [stack, time] : finding.saving.by_stack)
    waiting += sites[stack].may_wait_for_peers ? time : 0;
  return waiting > finding.saving.time / 2;
}

void find_line(const CallSites& sites, Finding& finding) {
  std::map<analysis::CodeLine, double> by_line;
  double total = 0;
  for (const auto& [stack, time] : finding.saving.by_stack) {
    total += time;
    if (const auto line = sites.line_of(stack)) by_line[line] += time;
  }
  for (const auto& [line, time] : by_line) {
    if (time <= finding.line_share * total) continue;
    finding.line = line;
    finding.line_share = time / total;
  }
}

// Processes run concurrently, so their savings do not add up. Where several have the same finding,
// only the worst is kept.
Findings rank_by_saving(Findings all, std::map<ProcessId, Phases>& phases) {
  // A recurring cost counts only within the steady state, the part that grows in a longer run.
  for (Finding& finding : all) {
    Saving& saving = finding.saving;
    if (!saving.is_one_off()) saving.time -= std::exchange(saving.outside_steady_state, 0);
  }
  std::ranges::stable_sort(all, std::greater{},
                           [](const Finding& finding) { return finding.saving.time; });
  struct Group {
    std::size_t index = 0;  // in `ranked`
    std::set<ProcessId> processes;
  };
  std::map<std::pair<std::string_view, std::string>, Group> by_rule_and_subject;
  Findings ranked;
  for (Finding& finding : all) {
    const Phases& lengths = phases[finding.process];
    const double span = finding.saving.is_one_off() ? lengths.whole : lengths.steady;
    finding.share = span > 0 ? std::min(finding.saving.time / span, 1.0) : 0;
    // Whoever counts kernels wants to know of their faults, however much time the host takes.
    const bool matters =
        finding.share >= min_share ||
        (finding.is_in_kernel && finding.saving.time >= min_share * lengths.kernels);
    // Copies that fill the run are its main fact, even if overlapping them would gain little.
    const bool is_main_fact = std::holds_alternative<CopyBound>(finding.evidence);
    if (!is_main_fact && (!matters || finding.saving.time < min_saving_ns)) continue;
    Group& group = by_rule_and_subject[{finding.rule(), finding.subject}];
    if (group.processes.empty()) {
      group.index = ranked.size();
      ranked.push_back(finding);
    }
    group.processes.insert(finding.process);
    ranked[group.index].processes = group.processes.size();
  }
  return ranked;
}

}  // namespace

Advice advise(const report::Profile& profile, const analysis::Attribution& attribution) {
  Advice advice{.has_tensor_sizes = attribution.sites.has_tensor_sizes(),
                .has_judged_kernels = can_judge_kernels(profile),
                .failures = analysis::find_failures(profile)};
  if (advice.failures.ended_run) return advice;
  Findings all = find_kernel_faults(profile);
  std::map<ProcessId, Phases> phases;
  // A process with no timeline is measured against the sum of its measured launches.
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    Phases& lengths = phases[launch.process];
    lengths.kernels = lengths.steady = lengths.whole +=
        in_nanoseconds(launch.duration.value_or(Duration{}));
  });
  auto clocks = read_clocks(profile);
  for (const analysis::ProcessAttribution& process : attribution.processes) {
    const Activity& activity = process.activity;
    const std::size_t first = all.size();
    const CopyGaps copy_gaps = explain_gaps(profile, attribution.sites, activity, all);
    find_slow_copies(activity, copy_gaps, all);
    find_non_overlapped_work(profile, activity, all);
    find_throttling(profile, activity, clocks[activity.process], all);
    for (Finding& finding : std::span(all).subspan(first)) finding.process = activity.process;
    phases[activity.process] = {activity.program_time(activity.whole),
                                activity.program_time(activity.steady)};
    for (const Work& work : activity.work)
      phases[activity.process].kernels += work.is_kernel() ? work.duration() : 0;
    if (!advice.whole || activity.whole.length() > advice.whole->length()) {
      advice.whole = activity.whole;
      advice.steady = activity.has_steady_state ? std::optional(activity.steady) : std::nullopt;
    }
  }
  if (const analysis::Rank* straggler = attribution.job.straggler()) {
    std::erase_if(all, [&](const Finding& finding) {
      return is_wait_for(*straggler, attribution.sites, finding);
    });
    all.push_back(straggler_finding(attribution));
  }
  advice.findings = rank_by_saving(std::move(all), phases);
  for (Finding& finding : advice.findings) find_line(attribution.sites, finding);
  return advice;
}

}  // namespace warpmeter::advice

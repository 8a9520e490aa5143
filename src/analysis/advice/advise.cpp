#include "analysis/advice/advise.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/advice/rules.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::advice {
namespace {

// A smaller saving could not be told from noise afterwards.
constexpr double least_share = 0.02;
constexpr double least_saving = 20'000;

struct Phases {
  double whole = 0;
  double steady = 0;
};

Finding straggler_of(const analysis::Job& job) {
  const analysis::Rank& rank = *job.straggler();
  const std::string delay = format_time(job.delay);
  return {.rule = "straggler",
          .saving = real(job.delay),
          .summary = sformat("The job goes at the pace of {}.", printable(rank.title())),
          .evidence = {job.by_communication
                           ? sformat("the others spend {} longer in NCCL, waiting for it", delay)
                           : sformat("it has {} more GPU work than the others", delay)},
          .process = rank.process.id};
}

// Processes run side by side, so their savings do not add up: the worst stands for all.
Findings rank_by_saving(Findings all, std::map<ProcessId, Phases>& phases) {
  // What recurs is weighed by the steady state alone, since a longer run has only more of that.
  for (Finding& finding : all) {
    if (!finding.is_one_off()) finding.saving -= std::exchange(finding.once, 0);
  }
  std::ranges::stable_sort(all, std::greater{}, &Finding::saving);
  std::map<std::pair<std::string_view, std::string>, std::pair<std::size_t, std::set<ProcessId>>>
      seen;
  Findings ranked;
  for (Finding& finding : all) {
    const Phases& own = phases[finding.process];
    const double span = finding.is_one_off() ? own.whole : own.steady;
    finding.share = span > 0 ? std::min(finding.saving / span, 1.0) : 0;
    if (finding.share < least_share || finding.saving < least_saving) continue;
    finding.next_step = std::ranges::find(all_rules(), finding.rule, &Rule::id)->next_step;
    auto& [place, processes] = seen[{finding.rule, finding.subject}];
    if (processes.empty()) {
      place = ranked.size();
      ranked.push_back(finding);
    }
    processes.insert(finding.process);
    ranked[place].processes = processes.size();
  }
  return ranked;
}

}  // namespace

Advice advise(const report::Profile& profile, const analysis::Job& job) {
  Advice advice;
  Findings all = judge_kernels(profile);
  std::map<ProcessId, Phases> phases;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    Phases& own = phases[launch.process];
    own.steady = own.whole += real(launch.duration.value_or(Duration{}));
  });
  auto clocks = read_clocks(profile);
  for (const Activity& activity : read_activities(profile)) {
    const std::size_t first = all.size();
    explain_gaps(profile, activity, all);
    find_slow_copies(activity, all);
    find_lone_work(profile, activity, all);
    find_throttling(profile, activity, clocks[activity.process], all);
    for (Finding& finding : std::span(all).subspan(first)) finding.process = activity.process;
    phases[activity.process] = {real(activity.whole.length()), real(activity.steady.length())};
    if (!advice.whole || activity.whole.length() > advice.whole->length()) {
      advice.whole = activity.whole;
      advice.steady = activity.repeats ? std::optional(activity.steady) : std::nullopt;
    }
  }
  if (job.straggler() != nullptr) all.push_back(straggler_of(job));
  advice.findings = rank_by_saving(std::move(all), phases);
  return advice;
}

}  // namespace warpmeter::advice

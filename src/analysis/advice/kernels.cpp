// Verdicts on single kernels, from their counts and from what ncu said of them.

#include <algorithm>
#include <array>
#include <set>

#include "analysis/advice/rules.h"
#include "analysis/metrics/verdict.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::advice {
namespace {

// How a kernel's name goes on, for each fault that a verdict can find.
constexpr auto faults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"uncoalesced-access", "moves more of global memory than it uses."},
    {"bank-conflicts", "has bank conflicts in shared memory."},
    {"local-memory", "keeps data in local memory."},
    {"divergence", "leaves most of each warp idle."},
    {"double-precision", "converts floats to doubles and back."},
});

class Verdicts {
 public:
  explicit Verdicts(const Profile& profile) : profile_(profile) {}

  // A counted launch stands for all those of its process, kernel and shape.
  void judge_counts() {
    std::set<std::pair<ProcessId, ShapeId>> judged;
    for (const analysis::KernelAnalysis& launch : analysis::read_kernel_analyses(profile_)) {
      if (!launch.problem.empty() || !judged.emplace(launch.process, launch.shape).second) continue;
      const double time =
          launch.same_shape_time + (launch.timed_by == "others" ? 0 : launch.duration.value_or(0));
      for (const auto& [topic, text, saving] : analysis::verdict_on(profile_, launch)) {
        for (const auto& [rule, verdict] : faults) {
          if (rule == topic)
            add(rule, launch.process, launch.shape, time * saving, std::string(verdict),
                std::string(trim(text, ".")));
        }
      }
    }
  }

  // Of a launch's remarks, the most promising: they overlap.
  void judge_remarks() {
    std::map<Id<MeasuredLaunch>, RuleResult> best;
    profile_.each<RuleResult>([&](const RuleResult& remark) {
      if (remark.saving > best[remark.launch].saving) best[remark.launch] = remark;
    });
    for (const auto& [id, remark] : best) {
      const MeasuredLaunch& launch = profile_[id];
      if (!remark.saving || !launch.duration) continue;
      add("kernel-remark", launch.process, launch.shape,
          std::clamp(*remark.saving, 0.0, 1.0) * real(*launch.duration),
          sformat("has a remark from ncu's rule {}.", printable(profile_.text(remark.rule))),
          printable(profile_.text(remark.text)));
    }
  }

  Findings findings() && {
    Findings all;
    for (auto& [key, finding] : found_) all.push_back(std::move(finding));
    return all;
  }

 private:
  void add(std::string_view rule, ProcessId process, ShapeId shape, double saving,
           const std::string& verdict, std::string evidence) {
    const std::string_view name = profile_.text(profile_[shape].name);
    Finding& finding = found_[{rule, process, name}];
    if (finding.rule.empty()) {
      finding = {.rule = rule,
                 .subject = std::string(name),
                 .summary = sformat("{} {}", kernel_title(profile_, shape), verdict),
                 .evidence = {std::move(evidence)},
                 .process = process};
    }
    finding.saving += saving;
  }

  const Profile& profile_;
  std::map<std::tuple<std::string_view, ProcessId, std::string_view>, Finding> found_;
};

}  // namespace

Findings judge_kernels(const Profile& profile) {
  Verdicts verdicts(profile);
  verdicts.judge_counts();
  verdicts.judge_remarks();
  return std::move(verdicts).findings();
}

}  // namespace warpmeter::advice

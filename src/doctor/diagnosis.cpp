#include "doctor/diagnosis.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "doctor/tools.h"
#include "model/gpu_metrics.h"
#include "model/notice.h"
#include "nvidia/range_profiler.h"

namespace warpmeter::doctor {
namespace {

bool is_about_counters(std::string_view cause) {
  return cause.starts_with("counter") || cause == "gvisor-profiling-blocked";
}

class Diagnostician {
 public:
  explicit Diagnostician(const Machine& machine)
      : machine_(machine), result_{.findings = examine(machine)} {
    // A trial outranks whatever the files suggest of the counters: DCGM may run without them.
    if (std::ranges::any_of(machine.gpus, [](const TriedGpu& gpu) {
          return gpu.counters.cause != cause::cupti_not_found;
        })) {
      std::erase_if(result_.findings,
                    [](const Finding& finding) { return is_about_counters(finding.cause->id); });
    }
  }

  Diagnosis finish() && {
    for (const TriedGpu& gpu : machine_.gpus) result_.gpus.push_back(capabilities_of(gpu));
    std::ranges::stable_sort(result_.findings, {}, &Finding::certainty);
    return std::move(result_);
  }

 private:
  std::string_view add(Finding finding, Certainty certainty, std::string evidence) {
    auto known = std::ranges::find(result_.findings, finding.cause, &Finding::cause);
    if (known == result_.findings.end()) known = result_.findings.insert(known, std::move(finding));
    known->certainty = std::min(known->certainty, certainty);
    if (certainty == Certainty::confirmed)
      std::erase(known->evidence, "Running is no proof of holding them.");
    if (std::ranges::count(known->evidence, evidence) == 0)
      known->evidence.insert(known->evidence.begin(), std::move(evidence));
    return known->cause->id;
  }

  // A failure's own cause holds. Otherwise its error code has several, among which the facts
  // choose.
  std::string_view blame(const TrialResult& trial, std::string_view capability,
                         std::string_view otherwise) {
    const std::string evidence =
        sformat("GPU {}, {}: {}.", result_.gpus.size(), capability, trim(trial.detail, "."));
    std::string_view cause =
        find_cause(trial.cause) != nullptr ? std::string_view(trial.cause) : "";
    Certainty certainty = Certainty::confirmed;
    const std::vector<Finding> candidates = explain(machine_, find_known_errors(trial.detail));
    if (cause.empty() && !candidates.empty()) {
      cause = candidates.front().cause->id;
      if (candidates.size() > 1 && candidates[1].certainty == candidates[0].certainty)
        certainty = Certainty::likely;
    }
    if (cause.empty() && otherwise == "counters-unsupported" &&
        (machine_.gvisor || machine_.virtual_gpu)) {
      cause = machine_.gvisor ? "gvisor-profiling-blocked" : cause::vgpu_profiling_unavailable;
    }
    return add(weigh(machine_, cause.empty() ? otherwise : cause), certainty, evidence);
  }

  Capability own(const std::string& name, const TrialResult& trial, std::string_view otherwise) {
    const bool faultless = trial.works && trial.cause.empty();
    return {name, trial.works, true, faultless ? "" : blame(trial, name, otherwise)};
  }

  Capability sampling(const TrialResult& trial, const Capability& counters) {
    if (!trial.works) return own("GPU metrics", trial, cause::sampling_failed);
    Capability capability{.name = "GPU metrics", .works = true, .note = "from " + trial.detail};
    if (trial.detail == metric_source::pm) return capability;
    const auto refusal = trial.facts.find("refusal");
    capability.cause = counters.cause;
    if (counters.works && refusal != trial.facts.end())
      capability.cause =
          blame({.detail = refusal->second}, capability.name, "counters-unsupported");
    return capability;
  }

  Capability foreseen(const Tool& tool, const TriedGpu& gpu, const Capability& tracing,
                      const Capability& counters) {
    Capability capability{std::string(trim(tool.name + " " + tool.version)), true, false};
    const auto fail = [&](std::string_view cause) {
      if (std::exchange(capability.works, false)) capability.cause = cause;
    };
    for (auto& [cause, evidence] : obstacles_to(tool, gpu, machine_))
      fail(add(weigh(machine_, cause), Certainty::likely, std::move(evidence)));
    // They bring their own CUPTI.
    const auto is_shared = [](const Capability& ours) {
      return !ours.works && ours.cause != cause::cupti_not_found &&
             !ours.cause.starts_with("tool-");
    };
    const bool locked_out =
        is_shared(counters) && !gpu.counters.detail.starts_with(nvidia::counters_need);
    if (tool.name == "ncu" && locked_out) fail(counters.cause);
    if (tool.name != "ncu" && is_shared(tracing)) fail(tracing.cause);
    for (const Finding& finding : result_.findings) {
      const std::string_view cause = finding.cause->id;
      if (tool.name == "ncu" ? cause == "ncu-lock-file" || cause == "mig-clock-lock"
                             : cause == "tmp-unusable")
        fail(cause);
    }
    if (capability.works && tool.name != "ncu" && locked_out) {
      capability.cause = counters.cause;
      capability.note = "but without metrics";
    }
    return capability;
  }

  std::vector<Capability> capabilities_of(const TriedGpu& gpu) {
    const Capability tracing = own("tracing", gpu.tracing, cause::collector_failed);
    const Capability counters = own("hardware counters", gpu.counters, "counters-unsupported");
    // Counting needs all that tracing does.
    const Capability counting = tracing.works
                                    ? own("counted metrics", gpu.counting, "counting-failed")
                                    : Capability{"counted metrics", false, true, tracing.cause};
    std::vector<Capability> all{tracing, counting, counters, sampling(gpu.sampling, counters)};
    for (const Tool& tool : machine_.tools) all.push_back(foreseen(tool, gpu, tracing, counters));
    return all;
  }

  const Machine& machine_;
  Diagnosis result_;
};

}  // namespace

Diagnosis diagnose(const Machine& machine) { return Diagnostician(machine).finish(); }

}  // namespace warpmeter::doctor

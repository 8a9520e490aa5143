// Verdicts on single kernels, from their counts and from what ncu said of them.

#include <algorithm>

#include "advice/rules.h"
#include "analysis/counted.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::advice {
namespace {

// A counted launch stands for the timed ones of its process, kernel and shape.
using Kind = std::tuple<ProcessId, std::string_view, Extent, Extent>;

Kind kind_of(const Profile& profile, ProcessId process, const Shape& shape) {
  return {process, profile.text(shape.mangled_name), shape.grid, shape.block};
}

// How many times slower than in single precision a GPU adds and multiplies in double.
double double_precision_cost(const Device& device) {
  if (device.compute_minor == 0 && device.compute_major <= 10) return 2;
  return device.compute_major == 7 ? 32 : 64;
}

class Verdicts {
 public:
  explicit Verdicts(const Profile& profile) : profile_(profile) {}

  void judge_counts() {
    const auto launches = analysis::read_counted(profile_);
    if (launches.empty()) return;
    std::map<std::pair<StreamId, ShapeId>, double> by_id;
    profile_.each<Kernel>([&](const Kernel& kernel) {
      by_id[{kernel.stream, kernel.shape}] += real(kernel.duration.value_or(Nanos{}));
    });
    std::map<Kind, std::pair<double, Device>> times;
    for (const auto& [ids, time] : by_id) {
      const Stream& stream = profile_[ids.first];
      auto& entry = times[kind_of(profile_, stream.process, profile_[ids.second])];
      entry = {entry.first + time, profile_.device_of(stream)};
    }
    for (const analysis::Counted& launch : launches) {
      if (!launch.problem.empty()) continue;
      if (const auto timed = times.extract(kind_of(profile_, launch.process, launch.kernel))) {
        judge(launch, timed.mapped().first, timed.mapped().second);
      }
    }
  }

  // Of a launch's remarks, the most promising: they overlap.
  void judge_remarks() {
    std::map<Id<MeasuredLaunch>, Remark> best;
    profile_.each<Remark>([&](const Remark& remark) {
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
  void judge(const analysis::Counted& launch, double time, const Device& device) {
    const auto warps = static_cast<double>(launch.sum(&OpcodeCount::warps));
    if (warps == 0) return;
    const double lanes = static_cast<double>(launch.sum(&OpcodeCount::threads)) / warps;
    if (lanes < 20) {
      add("divergence", launch.process, launch.shape, time * (1 - lanes / 32),
          "leaves most of each warp idle.",
          sformat("{:.1f} of 32 threads take part in an instruction, on average", lanes));
    }
    // A kernel that is mostly in double precision means it.
    const auto doubles = static_cast<double>(launch.sum(&OpcodeCount::warps, "DADD DMUL DFMA"));
    const auto conversions = static_cast<double>(launch.sum(&OpcodeCount::warps, "F2F"));
    if (doubles > 0 && conversions >= doubles / 2) {
      const double extra = (doubles + conversions) * (double_precision_cost(device) - 1);
      add("double-precision", launch.process, launch.shape, time * extra / (warps + extra),
          "converts floats to doubles and back.",
          sformat(
              "{:.0f}% of its instructions are in double precision, and {:.0f}% are conversions",
              100 * doubles / warps, 100 * conversions / warps));
    }
  }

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

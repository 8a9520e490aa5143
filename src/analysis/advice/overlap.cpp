// Kernels that had a GPU to themselves although they use little of it.

#include <algorithm>

#include "analysis/advice/rules.h"
#include "base/format.h"
#include "base/units.h"

namespace warpmeter::advice {
namespace {

// Calls `visit` with each stretch in which the kernels on one GPU were of a single kind: with one
// of them, and how many there were.
class Sweep {
 public:
  void advance(Instant until, auto&& visit) {
    while (!computing_.empty() || !communicating_.empty()) {
      const Instant next = std::min({until, first_end(computing_), first_end(communicating_)});
      if (next > now_ && computing_.empty() != communicating_.empty()) {
        const Running& running = computing_.empty() ? communicating_ : computing_;
        visit(*running.begin()->second, running.size(), Interval{now_, next});
      }
      now_ = std::max(now_, next);
      if (next == until) break;
      computing_.erase(next);
      communicating_.erase(next);
    }
    now_ = until;
  }

  void begin(const Work& kernel) {
    (kernel.kind == Work::Kind::communication ? communicating_ : computing_)
        .emplace(kernel.end, &kernel);
  }

 private:
  using Running = std::multimap<Instant, const Work*>;

  static Instant first_end(const Running& running) {
    return running.empty() ? Instant::max() : running.begin()->first;
  }

  Running computing_;
  Running communicating_;
  Instant now_{};
};

class LoneWork {
 public:
  LoneWork(const Profile& profile, const Activity& activity)
      : profile_(profile), activity_(activity) {
    const auto note = [&](const Work& kernel, std::size_t count, Interval when) {
      add(kernel, count, when);
    };
    for (const Work& work : activity.work) {
      if (!work.is_kernel() && work.kind != Work::Kind::graph) continue;
      Gpu*& gpu = by_stream_[work.stream];
      if (gpu == nullptr) {
        const Stream& stream = profile[work.stream];
        gpu = &gpus_[stream.device];
        gpu->sms = profile.device_of(stream).sm_count;
      }
      gpu->sweep.advance(work.start, note);
      gpu->sweep.begin(work);
    }
    for (auto& [ordinal, gpu] : gpus_) gpu.sweep.advance(Instant::max(), note);
  }

  void report(Findings& findings) {
    for (auto& [ordinal, gpu] : gpus_) {
      for (auto& [name, finding] : gpu.small_grids) findings.push_back(std::move(finding));
      // It can hide only behind computing that is not yet hiding any.
      Finding& exposed = gpu.exposed;
      if (exposed.saving == 0) continue;
      exposed.evidence = {sformat("NCCL's kernels ran alone for {}, and other kernels for {}",
                                  format_time(exposed.saving), format_time(gpu.computing))};
      const double hidden = std::min(1.0, gpu.computing / exposed.saving);
      exposed.saving *= hidden;
      exposed.once *= hidden;
      findings.push_back(std::move(exposed));
    }
  }

 private:
  struct Gpu {
    Sweep sweep;
    std::uint32_t sms = 0;
    double computing = 0;
    Finding exposed{.rule = "exposed-communication",
                    .summary = "Nothing is computed while NCCL communicates."};
    std::map<StringId, Finding> small_grids;
  };

  void add(const Work& kernel, std::size_t count, Interval when) {
    Gpu& gpu = *by_stream_[kernel.stream];
    if (kernel.kind == Work::Kind::communication)
      return activity_.charge(gpu.exposed, when.start, real(when.length()));
    gpu.computing += real(when.length());

    // However many blocks it has, a kernel takes a few microseconds.
    constexpr double least_time = 10'000;
    if (count > 1 || kernel.probed || kernel.length() < 2 * least_time) return;
    const Shape& shape = profile_[kernel.shape()];
    const double blocks = shape.grid.size();
    if (blocks == 0 || blocks > gpu.sms / 2.0) return;
    Finding& finding = gpu.small_grids[shape.name];
    if (finding.rule.empty()) {
      finding = {.rule = "small-grid",
                 .subject = std::string(profile_.text(shape.name)),
                 .summary = sformat("{} has too few blocks to fill the GPU.",
                                    kernel_title(profile_, shape.id)),
                 .evidence = {sformat("it ran alone with {} on {} SMs, for {} a launch",
                                      pluralize(static_cast<std::uint64_t>(blocks), "block"),
                                      gpu.sms, format_time(kernel.length()))}};
    }
    const double needed = std::max(blocks / gpu.sms, least_time / kernel.length());
    activity_.charge(finding, when.start, (1 - needed) * real(when.length()));
  }

  const Profile& profile_;
  const Activity& activity_;
  std::map<std::uint32_t, Gpu> gpus_;
  std::unordered_map<StreamId, Gpu*> by_stream_;
};

}  // namespace

void find_lone_work(const Profile& profile, const Activity& activity, Findings& findings) {
  LoneWork(profile, activity).report(findings);
}

}  // namespace warpmeter::advice

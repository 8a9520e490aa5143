#include "analysis/failures/hangs.h"

#include <algorithm>

namespace warpmeter::analysis {
namespace {

using std::chrono::seconds;

// Starting CUDA or loading a module takes a second or two, so a shorter call is no news.
constexpr Duration min_blocked_time = seconds(3);
// A thread that has no sample this close to its process's last one has exited.
constexpr Duration max_sample_age = seconds(1);

void add_threads(const report::Profile& profile, std::map<ProcessId, Hang>& hangs) {
  std::map<ThreadId, HostSample> last_samples;
  std::map<ProcessId, Instant> sampled_until;
  profile.each<HostSample>([&](const HostSample& sample) {
    const ProcessId process = profile[sample.thread].process;
    const auto hang = hangs.find(process);
    // Later samples would show a thread in the handler of the signal that ended the hang.
    if (hang == hangs.end() || sample.start > hang->second.time.end) return;
    HostSample& last = last_samples.try_emplace(sample.thread, sample).first->second;
    if (sample.end() > last.end()) last = sample;
    sampled_until[process] =
        std::max(sampled_until[process], std::min(sample.end(), hang->second.time.end));
  });
  for (const auto& [thread, sample] : last_samples) {
    const ProcessId process = profile[thread].process;
    Hang& hang = hangs[process];
    if (sample.end() + max_sample_age >= sampled_until[process] &&
        std::ranges::count(hang.calls, thread, &UnfinishedCall::thread) == 0)
      hang.threads.push_back(sample);
  }
}

void add_work(const report::Profile& profile, const std::vector<PendingWork>& heads, Hang& hang) {
  for (const PendingWork& work : heads) {
    const bool is_earliest = std::ranges::none_of(heads, [&](const PendingWork& other) {
      return other.launched < work.launched &&
             profile[other.stream].device == profile[work.stream].device;
    });
    if (is_earliest) hang.work.push_back(work);
  }
  hang.streams_unknown = heads.size() - hang.work.size();
}

}  // namespace

std::map<ProcessId, Hang> find_hangs(const report::Profile& profile) {
  std::map<ProcessId, Hang> hangs;
  profile.each<Stall>([&](const Stall& stall) {
    if (!stall.ended) hangs[stall.process] = {{stall.start, stall.end()}, true};
  });
  auto calls = profile.all<UnfinishedCall>();
  std::ranges::stable_sort(calls, std::greater{}, &UnfinishedCall::duration);
  for (const UnfinishedCall& call : calls) {
    const ProcessId process = profile[call.thread].process;
    if (call.result || (!hangs.contains(process) && call.duration < min_blocked_time)) continue;
    hangs.try_emplace(process, Hang{{call.start, call.end()}}).first->second.calls.push_back(call);
  }
  if (hangs.empty()) return hangs;
  auto pending = pending_work(profile);
  // A call also waits long for a deep queue, whose work goes on finishing.
  std::erase_if(hangs, [&](const auto& entry) {
    const auto& [process, hang] = entry;
    return !hang.is_stalled && pending[process].last_progress + min_blocked_time > hang.time.end;
  });
  for (auto& [process, hang] : hangs) add_work(profile, pending[process].first_work, hang);
  add_threads(profile, hangs);
  return hangs;
}

}  // namespace warpmeter::analysis

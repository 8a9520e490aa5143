#include "collector/stacks/host_sampler.h"

#include <pthread.h>
#include <unistd.h>

#include <set>

#include "base/private_descriptors.h"
#include "base/units.h"
#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

using namespace std::chrono_literals;

constexpr Duration sampling_period = 1ms;
// Where reading is slow, or there are many threads, the sampler sleeps this many times longer than
// it works.
constexpr int rest_per_work = 6;
constexpr Duration listing_period = 50ms;
constexpr int rest_per_listing = 50;
// A thread other than the main one is sampled less often, the longer it has slept.
constexpr int rest_per_sleep = 10;
constexpr Duration longest_rest = 50ms;
// A longer run is split, so that little is lost if the process is killed.
constexpr Duration longest_run = 1s;
constexpr std::size_t max_known_stacks = 10'000;

}  // namespace

HostSampler::HostSampler(const SessionContext& session, const Runtimes& runtimes, FrameTree& tree)
    : session_(session), runtimes_(runtimes), tree_(tree), thread_([this] {
        Duration rest = listing_period;
        guarded([&] { rest = tick(); });
        return rest;
      }) {}

void HostSampler::end_run(SampledThread& thread) {
  const std::scoped_lock lock(mutex_);
  if (thread.run && thread.run->time.length() > Duration{}) ended_runs_.push_back(*thread.run);
  thread.run.reset();
}

std::vector<HostSampler::SampleRun> HostSampler::take_runs() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(ended_runs_, {});
}

// The probes are not destroyed, since the numbers of their descriptors mean nothing on this thread.
void HostSampler::stop() {
  thread_.stop();
  for (auto& [tid, thread] : threads_) end_run(thread);
}

void HostSampler::list_threads() {
  std::set<std::uint32_t> alive;
  for (const Path& task : find_paths("/proc/self/task", "*")) {
    const auto tid =
        static_cast<std::uint32_t>(parse_integer(task.filename().native()).value_or(0));
    alive.insert(tid);
    if (!threads_.contains(tid) && read_line(task / "comm") != own_thread_name &&
        tid != this_thread_id()) {
      threads_.try_emplace(tid, tid);
    }
  }
  for (auto& [tid, thread] : threads_) {
    if (!alive.contains(tid)) end_run(thread);
    thread.python = 0;
  }
  std::erase_if(threads_, [&](const auto& entry) { return !alive.contains(entry.first); });
  if (const Python* python = runtimes_.python) find_python_threads(*python);
}

void HostSampler::find_python_threads(const Python& python) {
  GuardedReader memory;
  const auto offset = offset_of_thread_id(::pthread_self(), this_thread_id());
  if (!offset) return;
  for (const auto& [state, pthread] : python.threads(memory)) {
    const auto thread = threads_.find(read_value<std::uint32_t>(memory, pthread + *offset));
    if (thread != threads_.end()) thread->second.python = state;
  }
}

std::optional<StackId> HostSampler::stack_of(SampledThread& thread, ThreadState state,
                                             bool is_same_state) {
  if (thread.python != 0) {
    const Python& python = *runtimes_.python;
    GuardedReader memory;
    if (!python.read_stack(memory, thread.python, frames_)) return std::nullopt;
    if (const auto known = known_stacks_.find(frames_); known != known_stacks_.end())
      return known->second;
    if (known_stacks_.size() > max_known_stacks) known_stacks_.clear();
    const std::scoped_lock lock(tree_.mutex);
    tree_.limit_memory();
    const auto stack = add_python_frames(tree_, python, memory, {}, frames_);
    if (stack) known_stacks_.emplace(frames_, *stack);
    return stack;
  }
  const bool wants_native =
      runtimes_.python == nullptr || session_.settings.stacks == capture::Stacks::all;
  if (state != ThreadState::running || !wants_native) return StackId{};
  const auto addresses = thread.probe.native_sample(sampling_period);
  if (addresses.empty()) return is_same_state ? thread.run->stack : StackId{};
  const std::scoped_lock lock(tree_.mutex);
  tree_.limit_memory();
  return tree_.add_native({}, addresses, true);
}

// A change is placed halfway between the samples on its two sides.
void HostSampler::sample(std::uint32_t tid, SampledThread& thread, Instant now) {
  std::optional<SampleRun>& run = thread.run;
  if (run && run->status.state == ThreadState::sleeping && std::cmp_not_equal(tid, ::getpid()) &&
      now - run->time.end < std::min((now - thread.unchanged_since) / rest_per_sleep, longest_rest))
    return;
  const ThreadStatus status = thread.probe.status();
  if (run && status.state == ThreadState::unknown && run->status != status) return;  // It ended.
  const bool is_same_state = run && run->status == status;
  const auto stack = stack_of(thread, status.state, is_same_state);
  if (!stack) return;
  const bool is_same = is_same_state && run->stack == *stack;
  if (!is_same) thread.unchanged_since = now;
  if (is_same && run->time.length() < longest_run) {
    run->time.end = now;
    return;
  }
  Instant start = now;
  if (run) start = run->time.end += (now - run->time.end) / 2;
  end_run(thread);
  run = SampleRun{tid, {start, now}, status, *stack};
}

bool HostSampler::end_runs_at(Instant time) {
  end_requested_ = std::max(end_requested_.load(), time);
  thread_.wake();
  return end_done_.load() >= time;
}

Duration HostSampler::tick() {
  const Instant requested = end_requested_;
  const Duration rest = sample_all();
  if (requested > end_done_.load()) {
    for (auto& [tid, thread] : threads_) {
      std::optional<SampleRun> rest_of_run = thread.run;
      if (rest_of_run) rest_of_run->time.start = rest_of_run->time.end;
      end_run(thread);
      thread.run = rest_of_run;
    }
  }
  end_done_ = requested;
  return rest;
}

Duration HostSampler::sample_all() {
  if (!has_own_descriptors_) {
    has_own_descriptors_ = take_empty_descriptor_table();
    if (!*has_own_descriptors_) {
      session_.recorder.report(make_notice(
          cause::no_host_samples,
          "The sampler needs a descriptor table of its own, and both close_range and unshare "
          "were refused."));
    }
  }
  if (!*has_own_descriptors_) return 1h;
  if (!session_.window.is_open()) {
    for (auto& [tid, thread] : threads_) end_run(thread);
    return listing_period;
  }
  const MonotonicTime origin = session_.settings.origin;
  if (instant_now(origin) >= next_listing_) {
    const Instant started = instant_now(origin);
    list_threads();
    // One listing may be slow only because the thread was preempted, so it takes two in a row.
    const Duration took = instant_now(origin) - started;
    const Duration cost = std::min(took, std::exchange(last_listing_took_, took));
    next_listing_ = started + std::max(listing_period, rest_per_listing * cost);
  }
  const Instant now = instant_now(origin);
  for (auto& [tid, thread] : threads_) sample(tid, thread, now);
  const Duration work = instant_now(origin) - now;
  return std::clamp(rest_per_work * work, sampling_period, 10 * sampling_period);
}

}  // namespace warpmeter::collector

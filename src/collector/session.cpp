#include "collector/session.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "collector/activity/start_tracer.h"
#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

using namespace std::chrono_literals;

constexpr Duration flush_period = 100ms;
constexpr Duration startup_period = 1ms;
// Bounded, because the flusher may be waiting for a lock that another fork handler has taken.
constexpr Duration fork_patience = 250ms;

std::mutex process_mutex;  // held across a fork; guards `tried` and the kept texts
bool tried = false;
std::atomic<Session*> the_session{nullptr};

}  // namespace

const std::string& intern(std::string_view text) {
  const std::scoped_lock lock(process_mutex);
  static auto& texts = *new std::set<std::string, std::less<>>;
  return *texts.emplace(text).first;
}

Session* Session::current() {
  if (Session* session = the_session.load(std::memory_order_acquire)) return session;
  const std::scoped_lock lock(process_mutex);
  if (!std::exchange(tried, true)) {
    if (const auto settings = capture::Settings::from_environment()) {
      install_fork_hooks();
      the_session = start_or_complain(*settings);
    }
  }
  return the_session;
}

// With no capture there is nowhere to put a notice.
Session* Session::start_or_complain(const capture::Settings& settings) {
  try {
    return new Session(settings);
  } catch (const std::exception& error) {
    ::dprintf(STDERR_FILENO, "warpmeter: process %d is not being recorded: %s\n", ::getpid(),
              error.what());
    return nullptr;
  }
}

void Session::install_fork_hooks() {
  static bool installed = false;  // a fork inherits the hooks along with this
  if (std::exchange(installed, true)) return;
  // But for us, the program may have one thread and count on forking with no lock held. glibc's
  // allocator sees to its own; a sanitizer's, say, does not.
  const auto before = [] {
    process_mutex.lock();
    if (Session* session = the_session) session->flusher_->hold(fork_patience);
  };
  const auto in_parent = [] {
    if (Session* session = the_session) session->flusher_->release();
    process_mutex.unlock();
  };
  // The child has none of our threads, and perhaps locks that they held. It leaves the parent's
  // session where it lies, and starts its own if it ever uses CUDA or NVTX.
  const auto in_child = [] {
    static Session* inherited = nullptr;
    inherited = the_session.exchange(nullptr);
    if (inherited != nullptr) inherited->recorder_.abandon();
    Tracer::detach_after_fork();
    Subscription::detach_after_fork();
    tried = false;
    process_mutex.unlock();
  };
  ::pthread_atfork(before, in_parent, in_child);
}

Session::Session(const capture::Settings& settings)
    : settings_(settings),
      recorder_(settings),
      window_(settings),
      nvtx_(window_, settings.origin),
      next_flush_(monotonic_now() + flush_period) {
  window_.observe([this](bool /*open*/) { note_window_edge(); });
  flusher_.emplace([this] {
    Duration rest = flush_period;
    guarded([&] { rest = flush_if_due(); });
    return rest;
  });
  finish_at_exit();
}

// A turn of the program's own profiler is noted as a closed window, so that it is not taken for
// idle time. But the close of a window that opens only once may have the program killed.
void Session::note_window_edge() {
  const Tracer* tracer = tracer_;
  const std::scoped_lock lock(recorder_);
  const bool paused = tracer != nullptr && tracer->is_paused() && !settings_.first_window_only;
  const bool open = window_.is_open() && !paused;
  if (std::exchange(noted_open_, open) != open)
    recorder_.add(WindowEdge{instant_now(settings_.origin), Recorder::process, open});
}

void Session::finish_at_exit() {
  std::atexit([] {
    if (Session* session = the_session) guarded([&] { session->finish(); });
  });
}

void Session::start_cuda() {
  std::call_once(cuda_started_, [this] {
    Tracer* tracer = start_tracer(recorder_, settings_);
    if (tracer == nullptr) return;
    window_.observe([tracer](bool open) { tracer->set_recording(open); });
    tracer->observe_pauses([this] { note_window_edge(); });
    tracer_ = tracer;
    flusher_->wake();
    // Exit handlers run last to first, and ours must come before those of the CUPTI just loaded.
    finish_at_exit();
    if (settings_.count) start_counting(*tracer);
    subscribe(*tracer);
    program_profiler_ = new ProgramProfiler(*tracer, subscription_ ? &*subscription_ : nullptr);
  });
}

void Session::start_counting(Tracer& tracer) {
  try {
    if (!settings_.self_testing) require_launch_callbacks(tracer.cupti());
    counter_ = new instrument::Interceptor(
        {.settings = settings_,
         .cupti = tracer.cupti(),
         .own_activity = tracer.own_activity(),
         .is_recording = [this, &tracer] { return window_.is_open() && !tracer.is_paused(); },
         .serialize_kernels = std::bind_front(&Tracer::serialize_kernels, &tracer),
         .sink = {std::bind_front(&ResultWriter::write, &outcomes_),
                  std::bind_front(&Recorder::report, &recorder_)}});
  } catch (const Error& error) {
    recorder_.report(make_notice(cause::counting_unavailable, error.what()));
  }
}

void Session::subscribe(Tracer& tracer) {
  Window* window = settings_.trigger == capture::Trigger::profiler_api ? &window_ : nullptr;
  if (window == nullptr && counter_ == nullptr) return;
  try {
    subscription_.emplace(tracer.cupti(), tracer.calls(), window, counter_);
  } catch (const nvidia::CuptiError& error) {
    recorder_.report(make_notice(cause::multiple_cupti_subscribers, error.what()));
  }
}

// Each step is guarded by itself, so that one that keeps failing does not starve the others.
Duration Session::flush_if_due() {
  Tracer* tracer = tracer_;
  bool starting = false;
  if (tracer != nullptr && startup_tries_ > 0)
    guarded([&] { starting = !tracer->try_unified_memory(); });
  if (starting) --startup_tries_;
  if (monotonic_now() >= next_flush_) {
    if (tracer != nullptr && !starting) guarded([&] { tracer->poll(); });
    if (ProgramProfiler* profiler = program_profiler_) guarded([&] { profiler->poll(); });
    if (instrument::Interceptor* counter = counter_) guarded([&] { counter->collect(); });
    guarded([&] { write_out(); });
    next_flush_ = monotonic_now() + flush_period;
  }
  const Duration rest = std::min(window_.tick(), next_flush_ - monotonic_now());
  return starting ? startup_period : rest;
}

void Session::write_out() {
  guarded([&] { nvtx_.drain(recorder_); });
  for (std::string& fault : take_faults())
    recorder_.report(make_notice(cause::collector_failed, std::move(fault)));
  const std::scoped_lock lock(recorder_);
  recorder_.flush();
}

void Session::finish() {
  if (!flusher_->stop()) return;
  if (Tracer* tracer = tracer_) guarded([&] { tracer->finish(); });
  if (instrument::Interceptor* counter = counter_) guarded([&] { counter->finish(); });
  write_out();
  const std::scoped_lock lock(recorder_);
  recorder_.add(ProcessEnd{Recorder::process, instant_now(settings_.origin)});
  recorder_.flush();
}

}  // namespace warpmeter::collector

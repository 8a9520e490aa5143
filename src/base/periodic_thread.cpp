#include "base/periodic_thread.h"

#include <utility>

#include "base/thread.h"

namespace warpmeter {

PeriodicThread::PeriodicThread(std::function<Duration()> task)
    : task_(std::move(task)),
      thread_(start_thread_with_signals_blocked([this] { run_until_stopped(); })) {}

void PeriodicThread::run_until_stopped() {
  for (;;) {
    const Duration pause = task_();
    std::unique_lock lock(mutex_);
    working_ = false;
    changed_.notify_all();
    changed_.wait_for(lock, pause, [this] { return woken_ || stopping_; });
    changed_.wait(lock, [this] { return !held_ || stopping_; });
    if (stopping_) return;
    woken_ = false;
    working_ = true;
  }
}

void PeriodicThread::wake() {
  const std::scoped_lock lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

bool PeriodicThread::hold(Duration timeout) {
  std::unique_lock lock(mutex_);
  held_ = true;
  return changed_.wait_for(lock, timeout, [this] { return !working_; });
}

void PeriodicThread::release() {
  const std::scoped_lock lock(mutex_);
  held_ = false;
  changed_.notify_all();
}

bool PeriodicThread::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(stopping_, true)) return false;
    changed_.notify_all();
  }
  thread_.join();
  return true;
}

}  // namespace warpmeter

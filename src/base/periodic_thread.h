// A background thread that runs a task repeatedly, and can be woken early or paused.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace warpmeter {

class PeriodicThread {
 public:
  // `task` returns how long to sleep before it runs again. Its first run starts at once.
  explicit PeriodicThread(std::function<Duration()> task);
  PeriodicThread(const PeriodicThread&) = delete;
  PeriodicThread& operator=(const PeriodicThread&) = delete;
  ~PeriodicThread() { stop(); }

  // Ends the current sleep early. If the task is running, skips the sleep that follows it.
  void wake();

  // Prevents the task from starting again until `release`, and waits for a run in progress. Returns
  // false if that run outlasts `timeout`.
  bool hold(Duration timeout);
  void release();

  // Waits for a run in progress, and joins the thread. Returns false if it was already stopped.
  bool stop();

 private:
  void run_until_stopped();

  const std::function<Duration()> task_;
  std::mutex mutex_;  // guards the flags, and is never held while the task runs
  std::condition_variable changed_;
  bool working_ = true;  // true from the start, since starting a thread takes locks too
  bool woken_ = false;
  bool held_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace warpmeter

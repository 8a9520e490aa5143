// A thread of ours that works and rests by turns, and can be kept at rest.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace warpmeter {

class PeriodicThread {
 public:
  // Each turn says how long to rest after it. The first starts at once.
  explicit PeriodicThread(std::function<Duration()> turn);
  PeriodicThread(const PeriodicThread&) = delete;
  PeriodicThread& operator=(const PeriodicThread&) = delete;
  ~PeriodicThread() { stop(); }

  // Cuts the rest short: this one, or the one after the turn under way.
  void wake();

  // No turn starts from here until `release`. False if the one under way outlasts `patience`.
  bool hold(Duration patience);
  void release();

  // Waits for the turn under way. False if it was stopped before.
  bool stop();

 private:
  void take_turns();

  const std::function<Duration()> turn_;
  std::mutex mutex_;  // guards the flags, and is never held during a turn
  std::condition_variable changed_;
  bool working_ = true;  // a thread's own start takes locks too
  bool woken_ = false;
  bool held_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace warpmeter

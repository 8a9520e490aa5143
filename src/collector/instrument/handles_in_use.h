// The streams and graphs that we still need after the driver has taken a call's work.
//
// That work may be over before the call returns, and another thread that sees so may destroy its
// stream or graph at once, as one that a host function starts often does. Such a call waits here
// until ours are done.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

namespace warpmeter::instrument {

class HandlesInUse {
 public:
  void add(const void* handle) {
    const std::scoped_lock lock(mutex_);
    handles_.insert(handle);
  }

  void remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    handles_.erase(handles_.find(handle));
    removed_.notify_all();
  }

  void await_unused(const void* handle) {
    std::unique_lock lock(mutex_);
    removed_.wait(lock, [&] { return !handles_.contains(handle); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable removed_;
  std::multiset<const void*> handles_;
};

}  // namespace warpmeter::instrument

// The streams and graphs that an exit callback still needs after the driver has queued the work.
//
// That work may finish before the call returns, and another thread may then destroy its stream or
// graph at once; threads that a host function wakes often do. The destroying call waits here until
// the exit callback has finished with the handle.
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

// One queue for each of the program's threads, so that a source can log events on a hot path
// without contention and leave the work of writing them to the flush thread.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include "base/thread.h"

#include "base/error.h"

namespace warpmeter::collector {

// `Batch` holds the events that a thread has queued since the last drain; a std::vector will do.
// `LocalState` is anything else that the source keeps for each thread, and is never drained.
//
// The queues hang on a pthread key and not on a thread_local, because programs call NVTX and CUDA
// from the destructors of their own thread-local objects.
template <class Batch, class LocalState = std::monostate>
class ThreadQueues {
 public:
  class Queue {
   public:
    explicit Queue(std::uint64_t serial_number) : serial(serial_number) {}

    // Calls `write(Batch&)` under the queue's lock, which only a drain can contend for.
    void append(auto&& write) {
      const std::scoped_lock lock(mutex_);
      write(batch_);
    }

    const std::uint32_t tid = this_thread_id();
    const std::uint64_t serial;  // counts from 1 and, unlike a tid, is never reused
    LocalState local{};          // may be used only by the queue's thread

   private:
    friend ThreadQueues;

    Batch take() {
      const std::scoped_lock lock(mutex_);
      return std::exchange(batch_, Batch{});
    }

    std::atomic<bool> thread_exited_ = false;
    std::mutex mutex_;
    Batch batch_{};
  };

  ThreadQueues() {
    const auto on_exit = [](void* queue) { static_cast<Queue*>(queue)->thread_exited_ = true; };
    if (const int code = ::pthread_key_create(&key_, on_exit))
      throw SystemError("cannot create", "a pthread key", code);
  }
  ThreadQueues(const ThreadQueues&) = delete;
  ThreadQueues& operator=(const ThreadQueues&) = delete;
  ~ThreadQueues() { ::pthread_key_delete(key_); }

  // Only a thread's first call takes a lock or allocates.
  Queue& of_this_thread() {
    if (void* queue = ::pthread_getspecific(key_)) return *static_cast<Queue*>(queue);
    const std::scoped_lock lock(mutex_);
    Queue& queue = *queues_.emplace_back(std::make_shared<Queue>(++last_serial_));
    ::pthread_setspecific(key_, &queue);
    return queue;
  }

  // Empties each queue and calls `consume(tid, const Batch&)` with no lock held. The batch may be
  // empty. The queue of a thread that has exited is drained one last time and then freed.
  void drain(auto&& consume) {
    std::vector<std::shared_ptr<Queue>> queues;
    {
      const std::scoped_lock lock(mutex_);
      queues = queues_;
      std::erase_if(queues_, [](const auto& queue) { return queue->thread_exited_.load(); });
    }
    for (const auto& queue : queues) consume(queue->tid, queue->take());
  }

  // Calls `visit(tid, LocalState&)` for each thread, which goes on running. So only atomic members
  // may be used.
  void for_each_local(auto&& visit) {
    const std::scoped_lock lock(mutex_);
    for (const auto& queue : queues_) visit(queue->tid, queue->local);
  }

 private:
  pthread_key_t key_{};
  std::mutex mutex_;  // guards the members below
  std::vector<std::shared_ptr<Queue>> queues_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace warpmeter::collector

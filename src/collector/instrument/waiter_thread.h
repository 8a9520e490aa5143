// A thread for the calls that may wait for ever, so that their caller can give up on them. It is
// kept, since starting a thread takes longer than counting a tiny kernel.
#pragma once

#include <condition_variable>
#include <future>

namespace warpmeter::instrument {

class WaiterThread {
 public:
  WaiterThread() = default;
  WaiterThread(const WaiterThread&) = delete;
  WaiterThread& operator=(const WaiterThread&) = delete;
  // The thread ends once it has finished its work. Nothing waits for that.
  ~WaiterThread();

  // The earlier work must have finished. The thread's calls count as warpmeter's own.
  std::future<void> run(std::function<void()> work);

 private:
  struct Inbox {
    std::mutex mutex;
    std::condition_variable changed;
    std::packaged_task<void()> task;
    bool is_closed = false;
  };

  static void serve(Inbox& inbox);

  std::shared_ptr<Inbox> inbox_;  // null until the thread has started
};

}  // namespace warpmeter::instrument

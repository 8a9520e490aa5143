// A thread with a descriptor table of its own, for using files inside another program's process.
//
// The program may close any descriptor at any moment, and open a file of its own under the same
// number. It cannot reach a descriptor in this table, we cannot reach one of its, and ours take no
// number from it. A child of its fork inherits none of them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

namespace warpmeter {

class PrivateDescriptorThread {
 public:
  PrivateDescriptorThread();
  PrivateDescriptorThread(const PrivateDescriptorThread&) = delete;
  PrivateDescriptorThread& operator=(const PrivateDescriptorThread&) = delete;
  ~PrivateDescriptorThread();

  // Runs the task there, waits for it, and throws what it threw. One thread may call at a time. In
  // the child of a fork the thread does not exist, and the task is not run.
  void run(const std::function<void()>& task);

  // Whether a descriptor stays open from one task to the next. It does not before Linux 5.9 where
  // `unshare` is forbidden, as it is in Docker: there each task gets a new table.
  [[nodiscard]] bool keeps_descriptors() const;

 private:
  struct State;

  pid_t process_;
  std::unique_ptr<State> state_;
};

}  // namespace warpmeter

#include "capture/control.h"

#include <sys/shm.h>

#include "base/error.h"

namespace warpmeter::capture {

// Linux lets processes attach memory that is marked for removal.
Control::Control() : id_(::shmget(IPC_PRIVATE, sizeof(Orders), 0600)) {
  if (id_ < 0) throw SystemError("cannot create", "System V shared memory");
  attach(0);
  ::shmctl(id_, IPC_RMID, nullptr);
}

Control::Control(int id) : id_(id) { attach(SHM_RDONLY); }

Control::~Control() { ::shmdt(orders_); }

void Control::attach(int flags) {
  void* memory = ::shmat(id_, nullptr, flags);
  if (reinterpret_cast<std::intptr_t>(memory) == -1)
    throw SystemError("cannot attach", "the shared memory of `warpmeter run`");
  orders_ = static_cast<Orders*>(memory);
}

// The reader goes in the opposite order, so it never pairs a new end with an old start.
void Control::set_window(Interval window) {
  orders_->start = window.start;
  orders_->end = window.end;
}

Interval Control::window() const {
  const Instant end = orders_->end;
  return {orders_->start, end};
}

}  // namespace warpmeter::capture

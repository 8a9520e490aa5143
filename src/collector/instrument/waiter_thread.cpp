#include "collector/instrument/waiter_thread.h"

#include "collector/instrument/own_activity.h"

namespace warpmeter::instrument {

WaiterThread::~WaiterThread() {
  if (!inbox_) return;
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->is_closed = true;
  inbox_->changed.notify_one();
}

std::future<void> WaiterThread::run(std::function<void()> work) {
  if (!inbox_) {
    const auto inbox = std::make_shared<Inbox>();
    run_on_own_thread([inbox] { serve(*inbox); });
    inbox_ = inbox;
  }
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->task = std::packaged_task<void()>(std::move(work));
  inbox_->changed.notify_one();
  return inbox_->task.get_future();
}

void WaiterThread::serve(Inbox& inbox) {
  for (;;) {
    std::unique_lock lock(inbox.mutex);
    inbox.changed.wait(lock, [&] { return inbox.task.valid() || inbox.is_closed; });
    if (!inbox.task.valid()) return;
    std::packaged_task<void()> task = std::move(inbox.task);
    lock.unlock();
    task();
  }
}

}  // namespace warpmeter::instrument

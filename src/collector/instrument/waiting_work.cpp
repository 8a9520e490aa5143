#include "collector/instrument/waiting_work.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace warpmeter::instrument {

void WaitingWork::submitting(const StreamKey& stream) {
  const std::scoped_lock lock(mutex_);
  submitting_.push_back(stream);
}

// The stream may not belong to the current context: a green context's stream does not.
WaitingWork::Operation WaitingWork::record_event_after(const StreamKey& stream) const {
  Operation operation{stream};
  if (driver_.stream_context(stream.handle, &operation.context) != CUDA_SUCCESS) return {};
  const CurrentContext current(driver_, operation.context);
  if (driver_.create_event(&operation.event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
      driver_.record_event(operation.event, stream.handle) != CUDA_SUCCESS) {
    driver_.destroy_event(std::exchange(operation.event, nullptr));
  }
  return operation;
}

void WaitingWork::submitted(const StreamKey& stream, CUresult status) {
  const RelaxedCapture relaxed(driver_);
  const Operation operation = status == CUDA_SUCCESS ? record_event_after(stream) : Operation{};
  const std::scoped_lock lock(mutex_);
  submitting_.erase(std::ranges::find(submitting_, stream));
  has_untracked_ |= status == CUDA_SUCCESS && operation.event == nullptr;
  if (operation.event != nullptr) operations_.push_back(operation);
  // Release finished events. The oldest operation may never finish, so the list is rotated.
  for (int checked = 0; checked < 2 && operations_.size() > 1; ++checked) {
    if (!release_if_finished(operations_.front())) operations_.push_back(operations_.front());
    operations_.pop_front();
  }
}

void WaitingWork::add_untracked() {
  const std::scoped_lock lock(mutex_);
  has_untracked_ = true;
}

// Work that has failed counts as finished.
bool WaitingWork::release_if_finished(const Operation& operation) const {
  if (driver_.query_event(operation.event) == CUDA_ERROR_NOT_READY) return false;
  driver_.destroy_event(operation.event);
  return true;
}

bool WaitingWork::any() { return any_outside({}); }

void WaitingWork::require_none() { require_none_outside({}); }

// Most kernels that can poll never wait for the program, and end soon. A program whose work does
// wait is delayed only a few times.
void WaitingWork::require_none_outside(const StreamKey& stream) {
  using namespace std::chrono_literals;
  constexpr Duration timeout = 50ms;
  constexpr int most_timeouts = 4;
  for (const MonotonicTime start = monotonic_now(); any_outside(stream);
       std::this_thread::sleep_for(50us)) {
    if (timeouts_ < most_timeouts && monotonic_now() - start < timeout) continue;
    if (timeouts_ < most_timeouts) ++timeouts_;
    throw GpuBusy("earlier work was still running, and might have been waiting for it");
  }
}

bool WaitingWork::any_outside(const StreamKey& stream) {
  const RelaxedCapture relaxed(driver_);
  const std::scoped_lock lock(mutex_);
  for (auto operation = operations_.begin(); operation != operations_.end();) {
    if (operation->stream == stream) {
      ++operation;
    } else if (release_if_finished(*operation)) {
      operation = operations_.erase(operation);
    } else {
      return true;
    }
  }
  return has_untracked_ || std::ranges::count(submitting_, stream) < std::ssize(submitting_);
}

void WaitingWork::context_ending(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  operations_.remove_if([&](const Operation& operation) { return operation.context == context; });
}

}  // namespace warpmeter::instrument

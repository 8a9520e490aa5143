#include "collector/instrument/idle_barrier.h"

#include "base/units.h"

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

// Only a very long kernel, or one that waits through a data race, reaches this timeout.
constexpr Duration idle_timeout = 60s;

[[noreturn]] void throw_still_running() {
  throw GpuBusy("the GPU's work was still running after {}", format_time(idle_timeout));
}

}  // namespace

void IdleBarrier::await() {
  if (abandoned_wait_.valid() && abandoned_wait_.wait_for(0s) != std::future_status::ready)
    throw_still_running();
  for (const MonotonicTime deadline = monotonic_now() + idle_timeout;;
       std::this_thread::sleep_for(20us)) {
    // Read this first: a call that is in flight may still start a capture or queue waiting work.
    const bool drained = !gate_.has_calls_in_flight();
    // Synchronising a context would invalidate the stream capture.
    if (stream_captures_ > 0) throw GpuBusy("a stream was being captured into a graph");
    waiting_work_.require_none();
    if (drained) break;
    if (monotonic_now() > deadline) throw_still_running();
  }
  synchronize_contexts();
}

// Most kernels end sooner than a sleeping thread would wake, so it does not sleep at first.
void IdleBarrier::await_own_work(CUstream stream) const {
  const RelaxedCapture relaxed(driver_);
  const MonotonicTime start = monotonic_now();
  CUresult status = CUDA_SUCCESS;
  while ((status = driver_.query_stream(stream)) == CUDA_ERROR_NOT_READY) {
    const Duration waited = monotonic_now() - start;
    if (waited > idle_timeout) throw_still_running();
    if (waited > 1ms) std::this_thread::sleep_for(50us);
  }
  driver_.check(status, "finish the GPU's work");
}

// cuCtxSynchronize has no timeout, so it is called on another thread.
void IdleBarrier::synchronize_contexts() {
  std::future<void> wait = waiter_.run([&driver = driver_, contexts = contexts_] {
    const RelaxedCapture relaxed(driver);
    for (CUcontext context : contexts) {
      if (driver.set_context(context) == CUDA_SUCCESS)
        driver.check(driver.synchronize(), "finish the GPU's work");
    }
    driver.set_context(nullptr);
  });
  if (wait.wait_for(idle_timeout) == std::future_status::ready) return wait.get();
  abandoned_wait_ = std::move(wait);
  throw_still_running();
}

}  // namespace warpmeter::instrument

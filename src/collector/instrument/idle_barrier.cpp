#include "collector/instrument/idle_barrier.h"

#include "base/units.h"
#include "collector/instrument/own_activity.h"

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

// Only a kernel that is very long, or that waits by way of a data race, reaches this.
constexpr Duration longest_wait = 60s;

[[noreturn]] void throw_still_running() {
  throw GpuBusy("the GPU's work was still running after {}", format_time(longest_wait));
}

}  // namespace

void IdleBarrier::await() {
  if (given_up_.valid() && given_up_.wait_for(0s) != std::future_status::ready)
    throw_still_running();
  for (const MonotonicTime deadline = monotonic_now() + longest_wait;;
       std::this_thread::sleep_for(20us)) {
    // A call that is under way may yet queue such work, so this is looked at first.
    const bool drained = !gate_.has_calls_under_way();
    // Waiting for a context would spoil the capture.
    if (captures_ > 0) throw GpuBusy("a graph was being captured at the time");
    waiting_.require_none();
    if (drained) break;
    if (monotonic_now() > deadline) throw_still_running();
  }
  await_own_work();
}

// The driver has no wait with a time limit, so another thread does the waiting.
void IdleBarrier::await_own_work() {
  std::future<void> wait = run_on_own_thread([&driver = driver_, contexts = contexts_] {
    const RelaxedCapture relaxed(driver);
    for (CUcontext context : contexts) {
      if (driver.set_context(context) == CUDA_SUCCESS)
        driver.check(driver.synchronize(), "finish the GPU's work");
    }
  });
  if (wait.wait_for(longest_wait) == std::future_status::ready) return wait.get();
  given_up_ = std::move(wait);
  throw_still_running();
}

}  // namespace warpmeter::instrument

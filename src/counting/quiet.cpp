#include "counting/quiet.h"

#include "base/thread.h"
#include "base/units.h"
#include "counting/footprints.h"

namespace warpmeter::counting {
namespace {

using namespace std::chrono_literals;

// Work ahead in the same stream cannot be waiting for this launch, though it may for the host.
constexpr Nanos patience_in_order = 60s;
constexpr Nanos patience = 2s;

}  // namespace

void Quiet::launching(const Queue& queue) {
  ++launching_;
  Context& context = contexts_[queue.context];
  if (context.only_queue && *context.only_queue != queue) context.many_queues = true;
  context.only_queue = queue;
}

// The driver has no wait with a time limit, so another thread does the waiting.
std::future<CUresult> Quiet::start_wait(CUcontext context) const {
  auto wait = std::make_shared<std::promise<CUresult>>();
  start_deaf_thread([&driver = driver_, context, wait] {
    const OwnCalls own;
    driver.set_context(context);
    wait->set_value(driver.synchronise());
  }).detach();
  return wait->get_future();
}

void Quiet::await(const Queue& queue) {
  // Waiting for a context would spoil the capture.
  if (capturing()) throw Error("a graph was being captured at the time");
  Context& context = contexts_[queue.context];
  if (context.abandoned.valid() && context.abandoned.wait_for(0s) != std::future_status::ready) {
    throw Error("earlier work was still running, and might have been waiting for it");
  }
  const bool in_order = !context.many_queues && context.only_queue.value_or(queue) == queue;
  const Nanos limit = in_order ? patience_in_order : patience;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (launching_ > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(20us);
  }
  std::future<CUresult> wait = start_wait(queue.context);
  if (launching_ > 0 || wait.wait_until(deadline) != std::future_status::ready) {
    context.abandoned = std::move(wait);
    throw Error("earlier work was still running after {}, and might have been waiting for it",
                format_time(limit));
  }
  driver_.check(wait.get(), "finish earlier work");
  context = {};
}

}  // namespace warpmeter::counting

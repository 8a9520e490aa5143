#include "simulation/load_store_unit.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100.
constexpr std::size_t shared_queue_depth = 7;
constexpr std::size_t global_queue_depth = 11;
constexpr std::size_t max_global_requests = 16;

}  // namespace

void MemoryQueues::push(const MemoryRequest& request, double time) {
  shared_.push_back(request);
  if (request.route == Route::global_queue) ++global_requests_;
  move_on(time);
}

std::optional<MemoryRequest> MemoryQueues::pop(Route route, double time) {
  std::deque<MemoryRequest>& queue = route == Route::global_queue ? global_ : shared_;
  if (queue.empty() || queue.front().route != route) return std::nullopt;
  const MemoryRequest request = queue.front();
  queue.pop_front();
  if (route == Route::global_queue) --global_requests_;
  move_on(time);
  return request;
}

void MemoryQueues::move_on(double time) {
  while (!shared_.empty() && shared_.front().route == Route::global_queue &&
         global_.size() < global_queue_depth) {
    global_.push_back(shared_.front());
    shared_.pop_front();
  }
  const bool has_room = shared_.size() < shared_queue_depth;
  const bool has_global_room = has_room && global_requests_ < max_global_requests;
  has_shared_room_at_ = has_room ? std::min(has_shared_room_at_, time) : never;
  has_global_room_at_ = has_global_room ? std::min(has_global_room_at_, time) : never;
}

void LoadStoreUnit::push(std::size_t scheduler, const MemoryRequest& request, double time) {
  queues_.at(scheduler).push(request, time);
  ++requests_;
  latest_push_ = time;
}

MemoryRequest LoadStoreUnit::pop() {
  const double time = dispatches_at();
  --requests_;
  for (;;) {
    const Route route = ++turn_ % 2 == 0 ? Route::global_queue : Route::shared_queue;
    if (const auto request = queues_.at(turn_ / 2 % schedulers).pop(route, time)) return *request;
  }
}

}  // namespace warpmeter::simulation

// The queues from an SM's schedulers to its memory pipeline.
//
// Each scheduler's memory instructions pass through one queue, in order. From its head, those for
// global memory move on to a second queue, so the others overtake them until that one is full. ncu
// reports the two as MIO throttle and LG throttle.
#pragma once

#include <array>
#include <deque>

#include "simulation/memory_pipeline.h"

namespace warpmeter::simulation {

struct MemoryRequest {
  std::size_t warp = 0;
  std::uint32_t instruction = 0;
  Route route = Route::shared_queue;
};

// One scheduler's two queues.
class MemoryQueues {
 public:
  // Since when an instruction could have entered, or `never`.
  [[nodiscard]] double has_room_at(Route route) const {
    return route == Route::global_queue ? has_global_room_at_ : has_shared_room_at_;
  }

  void push(const MemoryRequest& request, double time);
  // Takes the next request of this route, if one is at the head of its queue.
  std::optional<MemoryRequest> pop(Route route, double time);

 private:
  void move_on(double time);

  std::deque<MemoryRequest> shared_;
  std::deque<MemoryRequest> global_;
  std::size_t global_requests_ = 0;  // in either queue
  double has_shared_room_at_ = 0;
  double has_global_room_at_ = 0;
};

// The queues take turns at the pipeline.
class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(const MemoryPipeline& pipeline) : pipeline_(pipeline) {}

  [[nodiscard]] const MemoryQueues& queues(std::size_t scheduler) const {
    return queues_.at(scheduler);
  }
  void push(std::size_t scheduler, const MemoryRequest& request, double time);

  // When the pipeline takes the next request, or `never` if there is none.
  [[nodiscard]] double dispatches_at() const {
    return requests_ == 0 ? never : std::max(latest_push_, pipeline_.has_room_at());
  }
  // Returns that request.
  MemoryRequest pop();

 private:
  const MemoryPipeline& pipeline_;
  std::array<MemoryQueues, schedulers> queues_;
  std::size_t requests_ = 0;
  std::size_t turn_ = 0;
  double latest_push_ = 0;
};

}  // namespace warpmeter::simulation

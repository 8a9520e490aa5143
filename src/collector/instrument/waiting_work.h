// The work on any GPU that may not end until the program has gone on: kernels that poll memory,
// host functions, and waits for a value or a semaphore. We never wait for a GPU while there is
// some.
//
// An event is recorded behind each piece, and is only ever queried.
#pragma once

#include <list>
#include <mutex>

#include "collector/instrument/launch.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

class WaitingWork {
 public:
  explicit WaitingWork(const nvidia::LaunchDriver& driver) : driver_(driver) {}

  // Before and after the call that queues a piece, on the thread that makes it.
  void submitting(const StreamKey& queue);
  void submitted(const StreamKey& queue, CUresult result);
  // For work that no event can follow.
  void lose_track();

  [[nodiscard]] bool any();
  // These throw Busy if there is any.
  void require_none();
  void require_none_outside(const StreamKey& queue);

  void context_ending(CUcontext context);

 private:
  struct Piece {
    StreamKey queue;
    CUcontext context = nullptr;  // of the event
    CUevent event = nullptr;
  };

  [[nodiscard]] bool any_outside(const StreamKey& queue);
  [[nodiscard]] Piece record_behind(const StreamKey& queue) const;
  [[nodiscard]] bool release_if_over(const Piece& piece) const;

  const nvidia::LaunchDriver& driver_;
  std::mutex mutex_;  // no call that can block is made under it
  std::vector<StreamKey> submitting_;
  std::list<Piece> pieces_;
  bool lost_track_ = false;
};

}  // namespace warpmeter::instrument

// How `warpmeter run` opens and closes the capture window of processes that are already running.
//
// The orders are a few words of System V shared memory, which only the same user can attach. So the
// collector needs no descriptor, and neither a full disk nor a removed folder can get in the way.
// Every order is a time, so the processes act together, and a window ends even if warpmeter dies.
#pragma once

#include <atomic>

#include "base/clock.h"

namespace warpmeter::capture {

class Control {
 public:
  // A collector reads the orders this often.
  static constexpr Duration period = std::chrono::milliseconds(100);

  // Creates the memory, which is freed when its last user ends. Both throw SystemError.
  Control();
  // Attaches to the memory with this id, for reading.
  explicit Control(int id);
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  ~Control();

  [[nodiscard]] int id() const { return id_; }

  // The processes may record only during this time. At first it is empty.
  void set_window(Interval window);
  [[nodiscard]] Interval window() const;

  // Asks each process for a Checkpoint at `time` or later.
  void request_checkpoint(Instant time) { orders_->checkpoint = time; }
  [[nodiscard]] Instant checkpoint() const { return orders_->checkpoint; }

 private:
  struct Orders {
    std::atomic<Instant> start;
    std::atomic<Instant> end;
    std::atomic<Instant> checkpoint;
  };
  static_assert(std::atomic<Instant>::is_always_lock_free);

  void attach(int flags);

  int id_;
  Orders* orders_ = nullptr;
};

}  // namespace warpmeter::capture

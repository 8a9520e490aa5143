// Decides when this process records: by the clock, and by what the program marks.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "capture/settings.h"

namespace warpmeter::collector {

class Window {
 public:
  using Observer = std::function<void(bool open)>;

  explicit Window(capture::Settings settings);

  [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }

  // Tells `observer` of every change from now on, and at once if the window is open. Observers run
  // under the window's lock, on whichever thread caused the change.
  void observe(Observer observer);

  // Catches up with the clock, and returns how long it is until the clock next matters.
  Duration tick();

  // cudaProfilerStart and cudaProfilerStop, which do not nest.
  void set_profiler(bool started);

  // Whether this NVTX range is one that was asked for. If so, report its ends: they may nest and
  // overlap.
  [[nodiscard]] bool is_trigger(std::string_view domain, std::string_view text) const;
  void enter_range();
  void leave_range();

 private:
  void set_depth(int depth);
  void update();

  const capture::Settings settings_;
  std::vector<std::string_view> triggers_;
  std::mutex mutex_;
  std::vector<Observer> observers_;
  std::atomic<bool> open_ = false;
  int depth_ = 0;
  bool spent_ = false;
};

}  // namespace warpmeter::collector

// The capture window: decides when this process records, from --delay and --duration and from the
// program's cudaProfilerStart/Stop calls or NVTX ranges.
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

  // Calls `observer` on every change from now on, and immediately if the window is open. It runs
  // under the window's lock, on the thread that caused the change.
  void set_observer(Observer observer);

  // Calls `work(is_open())` under the window's lock, so that a source that starts late can catch up
  // without missing a change.
  void with_state_locked(const Observer& work);

  // Applies --delay and --duration. Returns the time until either next takes effect.
  Duration tick();

  // Follows cudaProfilerStart and cudaProfilerStop, which do not nest.
  void set_profiler_started(bool started);

  // Whether an NVTX range matches --nvtx-capture. The caller reports the start and end of such a
  // range with `enter_range` and `leave_range`. The ranges may nest and overlap.
  [[nodiscard]] bool is_trigger(std::string_view domain, std::string_view text) const;
  void enter_range();
  void leave_range();

 private:
  void set_depth(int depth);
  void update();

  const capture::Settings settings_;
  std::vector<std::string_view> triggers_;
  std::mutex mutex_;
  Observer observer_;
  std::atomic<bool> open_ = false;
  int depth_ = 0;  // the number of trigger ranges that are open
  bool closed_permanently_ = false;
};

}  // namespace warpmeter::collector

// CUPTI's activity tracing: set up, switched on and off, flushed, and given up.
#pragma once

#include <atomic>
#include <mutex>

#include "collector/activity/activity_buffers.h"
#include "collector/activity/translator.h"
#include "collector/call_table.h"
#include "collector/recorder.h"

namespace warpmeter::collector {

// It takes no subscription, of which a process has only one, so that the program's own profiler
// keeps working. Never destroy one: CUPTI calls it until the process is gone.
class Tracer {
 public:
  Tracer(const nvidia::Cupti& cupti, Recorder& recorder, const capture::Settings& settings);

  // Makes this the tracer that CUPTI talks to. Throws CuptiError if CUPTI will not trace here.
  void attach();
  // For the child of a fork, where CUPTI's exit handler may still call back.
  static void detach_after_fork();

  [[nodiscard]] const nvidia::Cupti& cupti() const { return cupti_; }
  [[nodiscard]] const CallTable& calls() const { return calls_; }
  instrument::OwnActivityFilter& own_activity() { return own_activity_; }

  void set_recording(bool on);
  // See instrument::SerializeKernels.
  void serialize_kernels(CUcontext context, bool on);

  // Around a turn of the program's own profiler. `observer` is told of each.
  void hand_over();
  void resume();
  [[nodiscard]] bool is_paused() const { return handed_over_ || gave_way_; }
  void observe_pauses(std::function<void()> observer) { pause_observer_ = std::move(observer); }

  // CUPTI's buffer callbacks.
  static void CUPTIAPI lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records);
  static void CUPTIAPI take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                 std::size_t size, std::size_t used);
  [[nodiscard]] bool has_lent(const std::uint8_t* buffer) { return buffers_.has_lent(buffer); }

  // Unified memory can be configured only once cuInit has returned, and must be before the first
  // context is made. Call this often until it returns true.
  bool try_unified_memory();

  // Collects what has finished.
  void poll();
  // Collects everything, as the process exits.
  void finish();

 private:
  void switch_kind(CUpti_ActivityKind kind, bool on);
  void switch_calls(bool on);
  void switch_tracing(bool on);
  void keep_calls_hooked();
  bool still_in_charge();
  void give_way();

  const nvidia::Cupti cupti_;
  Recorder& recorder_;
  const MonotonicTime origin_;
  const bool all_calls_;
  CallTable calls_;
  instrument::OwnActivityFilter own_activity_;
  Translator translator_;
  ActivityBuffers buffers_;

  std::function<void()> pause_observer_;

  // CUPTI reads its clock during a flush, so it must not change hands then. It is taken before the
  // next, and is apart from it so that a window's edge never waits for a flush.
  std::mutex flushing_;
  std::mutex switching_;  // taken after the window's lock; guards changes to all that follows
  bool recording_ = false;
  std::optional<bool> has_unified_memory_;
  bool was_handed_over_ = false;
  std::atomic<bool> handed_over_ = false;
  std::atomic<bool> gave_way_ = false;  // for good
};

}  // namespace warpmeter::collector

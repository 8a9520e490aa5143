// The recording of one process: its parts, the thread that flushes them, and fork and exit.
//
// Locks are taken in this order: a GPU's gate, the window's or the program profiler's, the
// tracer's, its buffers' or the readings', the outcome writer's, the recorder's.
#pragma once

#include "base/periodic_thread.h"
#include "collector/activity/program_profiler.h"
#include "collector/activity/tracer.h"
#include "collector/instrument/result_writer.h"
#include "collector/nvtx/event_log.h"
#include "collector/recorder.h"
#include "collector/subscription.h"
#include "collector/window.h"

namespace warpmeter::collector {

// Never destroyed: the program's threads and exit handlers may call in until the very end.
class Session {
 public:
  // Starts one if this process has none yet. Null if the process is not to be recorded.
  static Session* current();

  NvtxLog& nvtx() { return nvtx_; }

  // Called from inside cuInit.
  void start_cuda();

 private:
  explicit Session(const capture::Settings& settings);

  static Session* start_or_complain(const capture::Settings& settings);
  static void install_fork_hooks();
  static void finish_at_exit();
  void start_counting(Tracer& tracer);
  void subscribe(Tracer& tracer);
  Duration flush_if_due();  // how long until it is due again
  void note_window_edge();
  void write_out();
  void finish();

  const capture::Settings settings_;
  Recorder recorder_;
  ResultWriter outcomes_{recorder_, settings_};
  Window window_;
  NvtxLog nvtx_;
  std::once_flag cuda_started_;
  std::atomic<Tracer*> tracer_ = nullptr;
  std::atomic<instrument::Interceptor*> counter_ = nullptr;
  std::optional<Subscription> subscription_;
  std::atomic<ProgramProfiler*> program_profiler_ = nullptr;
  bool noted_open_ = false;  // guarded by the recorder's lock

  // The flusher's own. If cuInit fails, unified memory never becomes ready.
  int startup_tries_ = 30'000;
  MonotonicTime next_flush_;
  std::optional<PeriodicThread> flusher_;
};

// The same copy of `text` every time, valid in this process and its forks.
const std::string& intern(std::string_view text);

}  // namespace warpmeter::collector

// The interface between the session and its sources of records, such as CUPTI activity or NVTX.
//
// To add a source, derive from Source in a new folder, declare the folder as a layer in
// CMakeLists.txt, and add a line to the list in injection/sources.cpp.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "collector/call_table.h"
#include "collector/recorder.h"
#include "collector/subscription.h"
#include "collector/window.h"

namespace warpmeter::collector {

// The parts of the session that a source may use. They live as long as the process.
struct SessionContext {
  const capture::Settings& settings;
  Recorder& recorder;
  Window& window;
  // Has the flush thread write what has been recorded so far, and waits a short time for that. It
  // is for a thread of the program that may be about to abort.
  const std::function<void()>& flush_and_wait;
};

// The copy of CUPTI that traces this process. It is never unloaded.
struct LoadedCupti {
  const nvidia::Cupti& cupti;
  const CallTable& calls;
};

// A source starts in its constructor, at the process's first CUDA or NVTX call. The constructor
// runs under the lock that `intern` and Session::current take, so it must call neither. Once the
// session has started, the source is never destroyed. The session calls its sources in list order.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Called inside cuInit if a CUPTI could be loaded. This is the only chance to add listeners to
  // the subscription. Add none unless this run needs them: the first makes the collector take the
  // process's only CUPTI subscription. `poll` may be running at the same time.
  virtual void start_cuda(const LoadedCupti& /*loaded*/, Subscription& /*subscription*/) {}

  // Called when the capture window opens or closes, and at the start if it is already open. It runs
  // under the window's lock, often on one of the program's threads, so it must be quick.
  virtual void on_window_change(bool /*open*/) {}

  // Writes pending records to the recorder. The flush thread calls it ten times a second. An
  // exception becomes a notice, and the other sources are still polled.
  virtual void poll() = 0;

  // Called after `poll` while a Checkpoint is wanted. It writes whatever `poll` holds back from
  // before `time`, and returns false if more is still to come.
  virtual bool write_all_before(Instant /*time*/) { return true; }

  // Called under the recorder's lock, when a segment has ended. The source writes again whatever a
  // reader of the next would lack.
  virtual void begin_segment() {}

  // Writes the remaining records at exit, after the flush thread has stopped and before CUPTI's
  // exit handlers run. The program's other threads may still be running.
  virtual void finish() { poll(); }

  // Called before a fork, and afterwards in the parent. A source with a thread or a lock of its own
  // brings it to rest, but waits no longer than `timeout`.
  virtual void hold_for_fork(Duration /*timeout*/) {}
  virtual void release_after_fork() {}

  // Called in the child of a fork, which then abandons this source. Disarm any callback that could
  // still reach it. Take no lock: the thread that holds it may not exist in the child.
  virtual void detach_after_fork() noexcept {}
};

// The extra duties of the one source that loads CUPTI for all of them.
class CuptiProvider {
 public:
  virtual ~CuptiProvider() = default;

  // Called inside cuInit, before any Source::start_cuda. Returns nullopt, after reporting a notice,
  // if no CUPTI works. The provider calls `on_pause_change` when it pauses or resumes.
  virtual std::optional<LoadedCupti> load_cupti(std::function<void()> on_pause_change) = 0;

  // Called inside cuInit, once it is settled whether the collector holds the subscription.
  virtual void complete_cuda_start(Subscription& subscription) = 0;

  // Retries any setup that CUPTI refuses until cuInit has returned. The flush thread calls it each
  // time it wakes, and wakes every millisecond while it returns true.
  virtual bool retry_setup() = 0;

  // Whether tracing is paused because a profiler inside the program is using CUPTI.
  [[nodiscard]] virtual bool is_paused() const = 0;
};

// Owns a session's sources. A derived class lists them by calling `add`.
class SourceList {
 public:
  explicit SourceList(const SessionContext& session) : session_(session) {}
  virtual ~SourceList() = default;

  [[nodiscard]] std::span<const std::unique_ptr<Source>> all() const { return sources_; }
  virtual CuptiProvider& cupti_provider() = 0;

 protected:
  // `dependencies` are earlier sources that the new source builds on.
  template <class ConcreteSource>
  ConcreteSource& add(auto&... dependencies) {
    sources_.push_back(std::make_unique<ConcreteSource>(session_, dependencies...));
    return static_cast<ConcreteSource&>(*sources_.back());
  }

 private:
  const SessionContext session_;
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace warpmeter::collector

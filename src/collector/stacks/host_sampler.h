// Samples what each thread of the process is doing, from a thread of its own and with no signals,
// since those would interrupt the program's system calls.
#pragma once

#include <map>

#include "base/periodic_thread.h"
#include "collector/stacks/stack_taker.h"
#include "collector/stacks/thread_probe.h"

namespace warpmeter::collector {

class HostSampler {
 public:
  // Consecutive samples of a thread that were the same.
  struct SampleRun {
    std::uint32_t tid = 0;
    Interval time;
    ThreadStatus status;
    StackId stack;
  };

  HostSampler(const SessionContext& session, const Runtimes& runtimes, FrameTree& tree);

  PeriodicThread& thread() { return thread_; }
  // Ends the sampling, and all runs.
  void stop();
  std::vector<SampleRun> take_runs();
  // Asks for the runs that began before `time` to end. Returns true once they have.
  bool end_runs_at(Instant time);

 private:
  struct SampledThread {
    explicit SampledThread(std::uint32_t tid) : probe(tid) {}

    ThreadProbe probe;
    Python::Thread python = 0;
    std::optional<SampleRun> run;
    Instant unchanged_since;
  };

  Duration tick();
  Duration sample_all();
  void list_threads();
  void find_python_threads(const Python& python);
  void sample(std::uint32_t tid, SampledThread& thread, Instant now);
  // Returns nullopt if the thread changed its stack during the read.
  std::optional<StackId> stack_of(SampledThread& thread, ThreadState state, bool is_same_state);
  void end_run(SampledThread& thread);

  const SessionContext session_;
  const Runtimes& runtimes_;
  FrameTree& tree_;

  std::mutex mutex_;  // guards `ended_runs_`
  std::vector<SampleRun> ended_runs_;
  std::atomic<Instant> end_requested_;
  std::atomic<Instant> end_done_;

  // Only the sampling thread uses these, until it has stopped.
  std::optional<bool> has_own_descriptors_;
  std::map<std::uint32_t, SampledThread> threads_;
  Instant next_listing_;
  Duration last_listing_took_{};
  PythonStack frames_;
  std::map<PythonStack, StackId> known_stacks_;

  PeriodicThread thread_;
};

}  // namespace warpmeter::collector

// Gets each launch's counters back from the GPU without making anyone wait for it.
//
// Behind a counted launch go two copies to the host: its counters, and then a word that says they
// are there. Collecting them takes no call to the driver, so it is safe at any time, even at exit.
#pragma once

#include <list>

#include "collector/instrument/instrumented_kernels.h"

namespace warpmeter::instrument {

class CounterReadback {
 public:
  // Host memory that the GPU can write to. It is never freed: that would wait for the GPU.
  struct Buffer {
    CUcontext context = nullptr;
    std::span<std::uint64_t> words;
  };

  struct Reading {
    LaunchResult outcome;
    std::shared_ptr<InstrumentedKernel> twin;
    Buffer buffer;
  };

  CounterReadback(const nvidia::LaunchDriver& driver, WaitingWork& waiting, const ResultSink& sink)
      : driver_(driver), waiting_(waiting), sink_(sink) {}

  // Before the launch: clears the twin's counters. Throws Error, and gives the twin up, on failure.
  Reading begin(const LaunchResult& outcome, std::shared_ptr<InstrumentedKernel> twin);
  // Once the launch has finished, and before `end`. Throws Error if its counts are unsound.
  [[nodiscard]] sass::InstructionCounts read_now(const Reading& reading) const;
  // After it, or in its place if there is a `problem`. Gives the twin up.
  void end(Reading reading, std::string problem);

  // Passes on those that have arrived.
  void collect();
  // Waits a little for the rest, and then passes them on as missing.
  void finish();

  void context_ended(CUcontext context);

 private:
  Buffer take_buffer(CUcontext context, std::size_t words);
  std::optional<Buffer> take_idle_buffer(CUcontext context, std::size_t words);
  std::list<Reading> take(const std::function<bool(const Reading&)>& which);
  void pass_on(Reading& reading);
  void give_up(const std::function<bool(const Reading&)>& which);

  const nvidia::LaunchDriver& driver_;
  WaitingWork& waiting_;
  const ResultSink& sink_;
  std::atomic<std::size_t> pinned_bytes_ = 0;
  std::mutex passing_on_;  // taken first, so that `collect` returns only when the sink has them all
  std::mutex mutex_;       // guards the two below; nothing else is called under it
  std::list<Reading> pending_;
  std::vector<Buffer> idle_;
};

}  // namespace warpmeter::instrument

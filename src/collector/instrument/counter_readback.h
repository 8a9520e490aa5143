// Copies each launch's probe counters back from the GPU without blocking the program.
//
// Two copies to the host are queued behind a counted launch: its counters, and then a flag that
// says that they have arrived. Collecting them needs no driver call, so it is safe at any time,
// even at exit.
#pragma once

#include <list>

#include "collector/instrument/instrumented_kernels.h"

namespace warpmeter::instrument {

// Pinned host memory. It is never freed, because freeing it would wait for the GPU.
struct PinnedBuffer {
  CUcontext context = nullptr;
  std::span<std::uint64_t> values;  // the counters come first, and the arrival flag is the last
};

// A counted launch whose counters have not been collected yet.
struct PendingCounts {
  LaunchResult result;
  std::shared_ptr<InstrumentedKernel> instrumented;
  PinnedBuffer buffer;
};

class CounterReadback {
 public:
  CounterReadback(const nvidia::LaunchDriver& driver, WaitingWork& waiting_work,
                  const ResultSink& sink)
      : driver_(driver), waiting_work_(waiting_work), sink_(sink) {}

  // Call it before the launch, to clear the counters. On failure, it releases the claim on the
  // instrumented kernel and throws Error.
  PendingCounts begin(const LaunchResult& result, std::shared_ptr<InstrumentedKernel> instrumented);
  // Reads the counters synchronously, after the kernel has finished and before `end`. Throws Error
  // if the counts are invalid.
  [[nodiscard]] sass::InstructionCounts read_now(const PendingCounts& pending) const;
  // Call it after the launch, or with the `problem` that prevented the launch. It queues the copies
  // and releases the claim on the instrumented kernel.
  void end(PendingCounts pending, std::string problem);

  // Writes the counts that have arrived to the sink.
  void collect();
  // Waits briefly for the remaining counts, and reports any that do not arrive as missing.
  void finish();

  void context_ended(CUcontext context);

 private:
  PinnedBuffer take_buffer(CUcontext context, std::size_t size);
  std::optional<PinnedBuffer> take_idle_buffer(CUcontext context, std::size_t size);
  std::list<PendingCounts> take(const std::function<bool(const PendingCounts&)>& which);
  void write(PendingCounts& pending);
  void give_up(const std::function<bool(const PendingCounts&)>& which);

  const nvidia::LaunchDriver& driver_;
  WaitingWork& waiting_work_;
  const ResultSink& sink_;
  std::atomic<std::size_t> pinned_bytes_ = 0;
  // Locked before `mutex_`. It makes `collect` wait for counts that another thread is writing.
  std::mutex writing_;
  std::mutex mutex_;  // guards the two members below; nothing else is called under it
  std::list<PendingCounts> pending_;
  std::vector<PinnedBuffer> idle_buffers_;
};

}  // namespace warpmeter::instrument

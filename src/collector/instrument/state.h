// What counting keeps for the whole process, and for each GPU. Nothing that waits for one GPU holds
// a lock that another needs.
#pragma once

#include "collector/instrument/backlog.h"
#include "collector/instrument/counter_readback.h"
#include "collector/instrument/earlier_runs.h"
#include "collector/instrument/handles_in_use.h"
#include "collector/instrument/hardware_counters.h"
#include "collector/instrument/snapshot.h"

namespace warpmeter::instrument {

// What the collector lends to counting.
struct CollectorServices {
  const capture::Settings& settings;
  const nvidia::Cupti& cupti;
  OwnActivityFilter& own_activity;
  std::function<bool()> is_recording;  // launches are chosen only then
  SerializeKernels serialize_kernels;
  ResultSink sink;
};

// Each member has its own lock.
struct ProcessState : CollectorServices {
  explicit ProcessState(CollectorServices host) : CollectorServices(std::move(host)) {
    if (settings.replay == capture::Replay::application) earlier_runs.emplace(settings);
  }

  const nvidia::LaunchDriver driver;
  Modules modules;
  LaunchSelection selection{settings};
  WaitingWork waiting{driver};
  CounterReadback readings{driver, waiting, sink};
  Backlog backlog{sink};
  HandlesInUse handles_in_use;
  std::optional<EarlierRuns> earlier_runs;

  std::atomic<int> captures = 0;  // of streams into graphs, under way
  // What the program has ever shared with other processes or GPUs.
  std::atomic<bool> shares_events = false;
  std::atomic<bool> shares_memory = false;
  std::atomic<bool> uses_multicast = false;
};

// The gate's lock guards all but the atomics.
class GpuState {
 public:
  GpuState(ProcessState& process, CUdevice ordinal);

  // Locks the gate, and catches up with the modules and contexts that have gone.
  std::unique_lock<CallGate> lock();

  [[nodiscard]] bool holds_memory() const;
  // Before one of the program's allocations: gives back all that we hold, if the allocation might
  // need it. `bytes` is none if it is not known. False if we still hold memory that it would need,
  // because the GPU could not be waited for.
  bool make_room(std::optional<std::size_t> bytes);

  ProcessState& shared;
  const CUdevice device;
  CallGate gate;
  IdleBarrier idle;
  Kernels kernels;
  InstrumentedKernels twins;
  RestoreKernel restore_kernel;
  HardwareCounters meter;
  std::list<Snapshot> stranded;  // their launches outlasted our wait, so they could not be freed
  std::atomic<std::size_t> bytes_being_allocated = 0;  // by the program's calls under way

 private:
  std::uint64_t generation_ = 0;
  std::size_t contexts_ended_ = 0;
};

}  // namespace warpmeter::instrument

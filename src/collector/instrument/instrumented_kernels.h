// The twins that are loaded on the GPU, each with its counters.
#pragma once

#include <list>

#include "collector/instrument/idle_barrier.h"
#include "collector/instrument/kernels.h"
#include "collector/instrument/own_activity.h"

namespace warpmeter::instrument {

struct InstrumentedKernel {
  struct Constants {
    CUdeviceptr own = 0;
    CUdeviceptr original = 0;
    std::size_t bytes = 0;
  };

  std::shared_ptr<const Kernel> kernel;
  bool borrows = false;
  unsigned registers = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr counters = 0;  // the plan's memory, and then one word that stays 0
  Constants constants;

  StreamKey queue;                    // of its last launch
  std::atomic<bool> claimed = false;  // by a launch that has not been queued in full
  std::atomic<int> unread = 0;        // launches whose counters have not come back

  [[nodiscard]] std::size_t counter_bytes() const { return kernel->plan->layout.bytes(); }
  [[nodiscard]] CUdeviceptr write_map() const { return counters + counter_bytes(); }
  [[nodiscard]] CUdeviceptr zero_word() const { return counters + kernel->plan->memory_bytes(); }
  [[nodiscard]] std::size_t memory_bytes() const {
    return kernel->plan->memory_bytes() + sizeof(std::uint64_t);
  }
};

// Those of one GPU. Call it under that GPU's gate's lock.
class InstrumentedKernels {
 public:
  InstrumentedKernels(const nvidia::LaunchDriver& driver, Kernels& kernels, IdleBarrier& idle,
                      OwnActivityFilter& own_activity, const capture::Settings& settings,
                      Path cupti)
      : driver_(driver),
        kernels_(kernels),
        idle_(idle),
        own_activity_(own_activity),
        settings_(settings),
        cupti_(std::move(cupti)) {}

  // Claims a twin that can stand in for this launch. Throws Error with the reason if there is none.
  std::shared_ptr<InstrumentedKernel> claim(const std::shared_ptr<Kernel>& kernel,
                                            const Launch& launch, const StreamKey& queue);

  [[nodiscard]] bool any_loaded() const { return !twins_.empty(); }
  // The GPU must be idle.
  void release_all();
  void context_ended(CUcontext context);

 private:
  void require_countable(const Kernel& kernel) const;
  void prepare_to_load();
  [[nodiscard]] unsigned register_limit(const Kernel& kernel, const Launch& launch) const;
  std::shared_ptr<InstrumentedKernel> load(const std::shared_ptr<Kernel>& kernel, bool borrows,
                                           const StreamKey& queue);
  void find_constants(InstrumentedKernel& twin) const;
  void copy_attributes(const InstrumentedKernel& twin) const;
  void release(const InstrumentedKernel& twin) const;
  void release_oldest();

  const nvidia::LaunchDriver& driver_;
  Kernels& kernels_;
  IdleBarrier& idle_;
  OwnActivityFilter& own_activity_;
  const capture::Settings& settings_;
  const Path cupti_;
  std::optional<std::string> refusal_;                    // empty if the self-test has passed
  std::list<std::shared_ptr<InstrumentedKernel>> twins_;  // the most recently used first
};

}  // namespace warpmeter::instrument

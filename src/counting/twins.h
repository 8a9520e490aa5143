// The twins that are loaded on the GPU, each with its counters.
#pragma once

#include <list>

#include "counting/footprints.h"
#include "counting/kernels.h"
#include "counting/quiet.h"

namespace warpmeter::counting {

struct Twin {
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
  CUdeviceptr counters = 0;  // followed by one word that stays 0
  Constants constants;

  Queue queue;                        // of its last launch
  std::atomic<bool> claimed = false;  // by a launch that has not been queued in full
  std::atomic<int> unread = 0;        // launches whose counters have not come back

  [[nodiscard]] std::size_t counter_bytes() const { return kernel->plan->layout.bytes(); }
};

// Call it under the lock that holds other launches back.
class Twins {
 public:
  Twins(const nvidia::LaunchDriver& driver, Kernels& kernels, Quiet& quiet, Footprints& footprints,
        const capture::Settings& settings, Path cupti)
      : driver_(driver),
        kernels_(kernels),
        quiet_(quiet),
        footprints_(footprints),
        settings_(settings),
        cupti_(std::move(cupti)) {}

  // Claims a twin that can stand in for this launch. Throws Error with the reason if there is none.
  std::shared_ptr<Twin> claim(const std::shared_ptr<Kernel>& kernel, const Launch& launch,
                              const Queue& queue);

  void context_ended(CUcontext context);

 private:
  void require_countable(const Kernel& kernel);
  [[nodiscard]] unsigned register_limit(const Kernel& kernel, const Launch& launch) const;
  std::shared_ptr<Twin> load(const std::shared_ptr<Kernel>& kernel, bool borrows);
  void find_constants(Twin& twin) const;
  void copy_attributes(const Twin& twin) const;
  void release(const Twin& twin) const;
  void release_oldest(CUcontext context);

  const nvidia::LaunchDriver& driver_;
  Kernels& kernels_;
  Quiet& quiet_;
  Footprints& footprints_;
  const capture::Settings& settings_;
  const Path cupti_;
  std::map<int, std::string> refusals_;     // by architecture; empty if it passed the self-test
  std::list<std::shared_ptr<Twin>> twins_;  // the most recently used first
};

}  // namespace warpmeter::counting

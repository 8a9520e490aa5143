// The kernels that prepare the GPU for a pass. One restores memory: it copies back exactly those
// saved bytes that are marked in the write map. The other flushes L2.
#pragma once

#include "collector/instrument/own_activity.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

class ReplayKernels {
 public:
  static constexpr std::string_view restore_name = "warpmeter_restore";
  static constexpr std::string_view flush_name = "warpmeter_flush";

  // One saved allocation. The PTX depends on this layout.
  struct Region {
    CUdeviceptr begin = 0;
    std::uint64_t size = 0;
    CUdeviceptr saved = 0;  // where its bytes were saved
    CUdeviceptr marks = 0;  // the uint32 that holds the mark of its first byte
  };

  ReplayKernels(const nvidia::LaunchDriver& driver, OwnActivityFilter& own_activity)
      : driver_(driver), own_activity_(own_activity) {}

  // These two need an idle GPU. `context` must be current. `load` throws Error on failure.
  void load(CUcontext context);
  void unload_all();
  [[nodiscard]] bool is_loaded() const { return !loaded_.empty(); }
  void context_ended(CUcontext context) { loaded_.erase(context); }

  // `regions` is an array of `count` Regions in GPU memory. A single launch restores them all, so
  // nothing has been restored if this throws.
  void restore(const StreamKey& stream, CUdeviceptr regions, unsigned count) const;
  // Reads every sector of a buffer, which displaces what L2 held and leaves nothing to write back.
  void flush_l2(const StreamKey& stream, CUdeviceptr buffer, std::uint64_t bytes) const;

 private:
  struct Loaded {
    CUmodule module = nullptr;
    CUfunction restore = nullptr;
    CUfunction flush = nullptr;
  };

  const nvidia::LaunchDriver& driver_;
  OwnActivityFilter& own_activity_;
  std::map<CUcontext, Loaded> loaded_;
};

}  // namespace warpmeter::instrument

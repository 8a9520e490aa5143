// The kernel that undoes a launch: it copies back each saved byte that has a mark, and no other.
#pragma once

#include "collector/instrument/own_activity.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

class RestoreKernel {
 public:
  static constexpr std::string_view name = "warpmeter_restore";

  // As the kernel reads it.
  struct Region {
    CUdeviceptr begin = 0;
    std::uint64_t size = 0;
    CUdeviceptr saved = 0;  // the copy of its bytes
    CUdeviceptr marks = 0;  // the word that has the mark of its first byte
  };

  RestoreKernel(const nvidia::LaunchDriver& driver, OwnActivityFilter& own_activity)
      : driver_(driver), own_activity_(own_activity) {}

  // These two need an idle GPU. `context` is the current one. Throws Error.
  void load(CUcontext context);
  void unload_all();
  [[nodiscard]] bool is_loaded() const { return !loaded_.empty(); }
  void context_ended(CUcontext context) { loaded_.erase(context); }

  // One launch restores all of the regions in a table on the GPU. If this throws, it restores none.
  void launch(const StreamKey& queue, CUdeviceptr regions, unsigned count) const;

 private:
  struct Loaded {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
  };

  const nvidia::LaunchDriver& driver_;
  OwnActivityFilter& own_activity_;
  std::map<CUcontext, Loaded> loaded_;
};

}  // namespace warpmeter::instrument

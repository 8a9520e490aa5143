// Empties L2 of the program's data before a pass, for `--cache-control all`.
//
// Only a privileged process can invalidate L2, so a kernel reads a larger buffer through it. L1 is
// invalidated at each launch anyway.
#pragma once

#include "collector/instrument/state.h"

namespace warpmeter::instrument {

// Create and use it only with exclusive access to the GPU. Both functions throw Error on failure.
class CacheFlush {
 public:
  // The GPU must be idle. The buffer is valid until the GPU's PassMemory is released.
  CacheFlush(GpuState& gpu, const StreamKey& stream);

  void queue() const { kernels_.flush_l2(stream_, buffer_, bytes_); }

 private:
  const ReplayKernels& kernels_;
  const StreamKey stream_;
  const std::size_t bytes_;
  const CUdeviceptr buffer_;
};

}  // namespace warpmeter::instrument

#include "collector/instrument/cache_flush.h"

namespace warpmeter::instrument {
namespace {

// L2 has no true LRU, so some lines outlast a buffer of only its own size.
constexpr std::size_t l2_sizes_to_read = 3;

}  // namespace

CacheFlush::CacheFlush(GpuState& gpu, const StreamKey& stream)
    : kernels_(gpu.replay_kernels),
      stream_(stream),
      bytes_(l2_sizes_to_read *
             gpu.process.driver.attribute(gpu.device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      buffer_(gpu.pass_memory.allocate(stream.context, bytes_, "a buffer with which to flush L2")) {
  gpu.replay_kernels.load(stream.context);
}

}  // namespace warpmeter::instrument

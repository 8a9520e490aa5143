// The fake CUDA runtime behind the actor program. Work takes real time, and each device runs one
// operation at a time.

#include "fakes/runtime.h"

#include <bit>
#include <thread>
#include <utility>

namespace gpu {
namespace {

thread_local std::pair<int, int> last_graph;  // its kernels, and the microseconds of each

void announce_node(CUpti_CallbackId event, std::uint64_t node, std::uint64_t original = 0) {
  if (fakes::tool().call_back == nullptr) return;
  CUpti_GraphData graph{.node = std::bit_cast<CUgraphNode>(node),
                        .originalNode = std::bit_cast<CUgraphNode>(original)};
  const CUpti_ResourceData resource{.resourceDescriptor = &graph};
  fakes::tool().call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &resource);
}

void wait_for_device() {
  std::unique_lock lock(mutex);
  const std::uint64_t until = busy_until.at(device);
  lock.unlock();
  for (std::uint64_t time = now(); time < until; time = now())
    std::this_thread::sleep_for(std::chrono::nanoseconds(until - time) / 2);
}

nvidia::KernelRecord tiny(std::uint64_t graph_node = 0) {
  nvidia::KernelRecord kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  kernel.name = "_ZN5actor4tinyILi7EEEvPi";
  kernel.gridX = 2;
  kernel.gridY = 3;
  kernel.gridZ = 4;
  kernel.blockX = 32;
  kernel.blockY = 2;
  kernel.blockZ = 1;
  kernel.registersPerThread = 16;
  kernel.staticSharedMemory = 256;
  kernel.dynamicSharedMemory = 128;
  kernel.graphNodeId = graph_node;
  return kernel;
}

nvidia::KernelRecord spinner(std::uint64_t graph_node = 0) {
  nvidia::KernelRecord kernel = tiny(graph_node);
  kernel.name = "_ZN5actor4spinEx";
  return kernel;
}

void copy(std::size_t bytes, bool to_device) {
  const Call call("cudaMemcpy_v3020");
  nvidia::CopyRecord record{.kind = CUPTI_ACTIVITY_KIND_MEMCPY};
  record.copyKind = to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  record.srcKind =
      to_device ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  record.dstKind =
      to_device ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  record.bytes = bytes;
  call.enqueue(record, tiny_time + bytes / 10);
  wait_for_device();
}

}  // namespace

void launch() {
  const Call call("cudaLaunchKernel_v7000");
  Call("cuLaunchKernel", call.correlation()).enqueue(tiny(), tiny_time);
  static const int lag = fakes::setting("FAKE_LAG");
  std::this_thread::sleep_for(std::chrono::milliseconds(lag));
}

void launch_through_driver() { Call("cuLaunchKernel").enqueue(tiny(), tiny_time); }

void spin(int milliseconds) {
  Call("cudaLaunchKernel_v7000").enqueue(spinner(), milliseconds * std::uint64_t{1'000'000});
}

void replay_graph(int kernels, int replays, int microseconds, void (*around_node)(bool)) {
  const auto call_without_work = [](std::string_view name) { const Call call(name); };
  if (stream == default_stream) use_new_stream();
  call_without_work("cudaStreamBeginCapture_v10000");
  // As on an H200, a graph's work has the ids of the clones that instantiating it makes.
  constexpr std::uint64_t originals = std::uint64_t{1} << 32U;
  for (int node = 1; node <= kernels; ++node) {
    if (around_node) around_node(true);
    call_without_work("cudaLaunchKernel_v7000");
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, originals + node);
    if (around_node) around_node(false);
  }
  call_without_work("cudaStreamEndCapture_v10000");
  for (int node = 1; node <= kernels; ++node) {
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node, originals + node);
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, originals + node);
  }
  last_graph = {kernels, microseconds};
  for (int replay = 0; replay < replays; ++replay) replay_again();
}

void replay_again() {
  const auto [kernels, microseconds] = last_graph;
  const Call call("cudaGraphLaunch_v10000");
  for (int node = 1; node <= kernels; ++node) {
    if (microseconds == 0) call.enqueue(tiny(node), tiny_time);
    if (microseconds != 0) call.enqueue(spinner(node), microseconds * std::uint64_t{1'000});
  }
}

void upload(std::size_t bytes) { copy(bytes, true); }

void download(std::size_t bytes) { copy(bytes, false); }

// The driver merges the copies, and CUPTI gives one record.
void upload_batch(std::size_t copies, std::size_t bytes) {
  nvidia::BatchedCopyRecord record{{.kind = CUPTI_ACTIVITY_KIND_MEMCPY}, copies};
  record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  record.bytes = copies * bytes;
  Call("cudaMemcpyBatchAsync_v13000").enqueue(record, tiny_time + 1);
  wait_for_device();
}

void set_memory(std::size_t bytes) {
  nvidia::MemsetRecord record{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .value = 7, .bytes = bytes};
  record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  Call("cudaMemset_v3020").enqueue(record, tiny_time);
}

void initialise() { const Call call("cudaFree_v3020"); }

// As on an H200, neither the kernel nor any work behind it ever gets its times.
void fault() {
  nvidia::KernelRecord kernel = tiny();
  kernel.name = "_ZN5actor5faultEPi";
  Call("cudaLaunchKernel_v7000").enqueue(kernel, std::uint64_t{1} << 50U);
  has_faulted = true;
}

void skip_correlation_ids(unsigned count) {
  const std::scoped_lock lock(mutex);
  last_correlation += count;
}

void synchronize() {
  if (try_to_synchronize() != CUDA_SUCCESS) std::exit(99);
}

int try_to_synchronize() {
  Call call("cudaDeviceSynchronize_v3020");
  const std::uint64_t start = now();
  const std::array<std::uint64_t, 16> parameters{};
  const CUresult result = call.through_driver("cuCtxSynchronize", parameters.data(), [] {
    if (has_faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
    wait_for_device();
    return CUDA_SUCCESS;
  });
  emit(nvidia::SyncRecord{CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                          CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, start, now(),
                          call.correlation(), device + 1, ~0U, ~0U});
  return result;
}

void ask_for_device() { const Call call("cudaGetDevice_v3020"); }

void use_device(int ordinal) {
  if (try_to_use_device(ordinal) != CUDA_SUCCESS) std::exit(99);
}

int try_to_use_device(int ordinal) {
  return Call("cudaSetDevice_v3020").through_driver("", nullptr, [=] {
    if (std::cmp_greater_equal(ordinal, busy_until.size())) return CUDA_ERROR_INVALID_DEVICE;
    device = ordinal;
    return CUDA_SUCCESS;
  });
}

void use_new_stream() {
  const Call call("cudaStreamCreateWithFlags_v5000");
  const std::scoped_lock lock(mutex);
  stream = ++last_stream;
}

void set_profiler(bool on) {
  const Call call(on ? "cudaProfilerStart_v4000" : "cudaProfilerStop_v4000");
  fakes::set_profiler(on);
}

}  // namespace gpu

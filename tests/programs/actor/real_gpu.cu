// The actor's GPU operations, on a real GPU.

#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#include "gpu.h"

namespace actor {

template <int Value>
__global__ void tiny(int* out) {
  __shared__ volatile int shared[64];
  shared[threadIdx.y * 32 + threadIdx.x] = Value;
  __syncthreads();
  if (out != nullptr) *out = shared[0];
}

__device__ long long now() {
  long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void spin(long long nanoseconds) {
  for (const long long start = now(); now() - start < nanoseconds;) {
  }
}

__global__ void fault(int* out) { *out = 1; }

}  // namespace actor

namespace gpu {
namespace {

thread_local cudaStream_t stream = nullptr;

void check(int result) {
  if (result == 0) return;
  std::fprintf(stderr, "actor: CUDA error %d\n", result);
  std::exit(99);
}

void* scratch() {
  static void* memory = nullptr;
  if (memory == nullptr) check(cudaMalloc(&memory, 64 << 20));
  return memory;
}

thread_local cudaGraphExec_t graph_exec = nullptr;
std::vector<std::function<void()>> releases;

#define DRIVER(function) \
  reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))

void launch_tiny(int* out) { actor::tiny<7><<<dim3(2, 3, 4), dim3(32, 2), 128, stream>>>(out); }

}  // namespace

void launch() { launch_tiny(nullptr); }

void launch_through_driver() {
  auto* launch_kernel = DRIVER(cuLaunchKernel);
  CUfunction function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(actor::tiny<7>)));
  int* out = nullptr;
  void* arguments[] = {&out};
  check(launch_kernel(function, 2, 3, 4, 32, 2, 1, 128, stream, arguments, nullptr));
}

void spin(int milliseconds) { actor::spin<<<1, 1, 0, stream>>>(milliseconds * 1'000'000LL); }

void replay_graph(int kernels, int replays, int microseconds, void (*around_node)(bool)) {
  if (stream == nullptr) use_new_stream();  // The default stream cannot be captured.
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int kernel = 0; kernel < kernels; ++kernel) {
    if (around_node) around_node(true);
    if (microseconds == 0) launch();
    if (microseconds != 0) actor::spin<<<1, 1, 0, stream>>>(microseconds * 1'000LL);
    if (around_node) around_node(false);
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&graph_exec, graph, 0));
  for (int replay = 0; replay < replays; ++replay) replay_again();
}

void replay_again() { check(cudaGraphLaunch(graph_exec, stream)); }

void upload(std::size_t bytes) {
  check(cudaMemcpy(scratch(), std::vector<char>(bytes).data(), bytes, cudaMemcpyHostToDevice));
}

void download(std::size_t bytes) {
  check(cudaMemcpy(std::vector<char>(bytes).data(), scratch(), bytes, cudaMemcpyDeviceToHost));
}

void upload_batch(std::size_t copies, std::size_t bytes) {
  char* host = nullptr;
  cudaStream_t queue = nullptr;
  check(cudaMallocHost(&host, 2 * copies * bytes));
  check(cudaStreamCreate(&queue));
  std::vector<void*> to;
  std::vector<const void*> from;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    to.push_back(reinterpret_cast<char*>(scratch()) + 2 * copy * bytes);
    from.push_back(host + 2 * copy * bytes);
  }
#if CUDART_VERSION >= 13000
  cudaMemcpyAttributes order{cudaMemcpySrcAccessOrderStream};
  std::size_t first = 0;
  check(cudaMemcpyBatchAsync(to.data(), from.data(), std::vector(copies, bytes).data(), copies,
                             &order, &first, 1, queue));
#else
  for (std::size_t copy = 0; copy < copies; ++copy)
    check(cudaMemcpyAsync(to[copy], from[copy], bytes, cudaMemcpyHostToDevice, queue));
#endif
  check(cudaStreamSynchronize(queue));
}

void set_memory(std::size_t bytes) { check(cudaMemset(scratch(), 7, bytes)); }

void allocate_and_free(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  check(cudaFree(memory));
}

void hold(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  releases.push_back([=] { check(cudaFree(memory)); });
}

void hold_in_pool(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, bytes, stream));
  releases.push_back([=] {
    check(cudaFreeAsync(memory, stream));
    synchronize();
  });
}

void hold_virtual(std::size_t bytes) {
  initialise();
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  check(DRIVER(cuMemCreate)(&handle, bytes, &properties, 0));
  check(DRIVER(cuMemAddressReserve)(&address, bytes, 0, 0, 0));
  check(DRIVER(cuMemMap)(address, bytes, 0, handle, 0));
  check(DRIVER(cuMemRelease)(handle));
  releases.push_back([=] { check(DRIVER(cuMemUnmap)(address, bytes)); });
}

void release() {
  releases.back()();
  releases.pop_back();
}

void allocate_too_much() {
  void* memory = nullptr;
  check(cudaMalloc(&memory, 1'000'000'000'000) - cudaErrorMemoryAllocation);
  cudaGetLastError();
}

void reset_device() { check(cudaDeviceReset()); }

void fault() { actor::fault<<<1, 1, 0, stream>>>(reinterpret_cast<int*>(1ULL << 44)); }

int try_to_synchronize() { return cudaDeviceSynchronize(); }

void skip_correlation_ids(unsigned) {}

void migrate(std::size_t bytes) {
  int* memory = nullptr;
  check(cudaMallocManaged(&memory, bytes));
  std::memset(memory, 0, bytes);
  launch_tiny(memory);
  synchronize();
  check(memory[0] - 7);
  check(cudaFree(memory));
}

void initialise() { check(cudaFree(nullptr)); }

void synchronize() { check(cudaDeviceSynchronize()); }

void ask_for_device() {
  int device = 0;
  check(cudaGetDevice(&device));
}

void use_device(int ordinal) { check(cudaSetDevice(ordinal)); }

int try_to_use_device(int ordinal) { return cudaSetDevice(ordinal); }

void use_new_stream() { check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }

void set_profiler(bool on) { check(on ? cudaProfilerStart() : cudaProfilerStop()); }

}  // namespace gpu

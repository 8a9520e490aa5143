// Launches a tiny kernel many times. Prints the time per launch and its own peak memory.
//
//   launches [COUNT [store]]      The kernel is empty, or with `store`, it writes to memory.

#include <cuda_runtime.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void tiny() {}
__global__ void tiny_store(int* words) { words[threadIdx.x] = 1; }

int main(int count, char** words) {
  const long launches = count > 1 ? std::atol(words[1]) : 500'000;
  int* stored = nullptr;
  if (count > 2) cudaMalloc(&stored, 32 * sizeof(int));
  const auto launch_one = [&] { stored ? tiny_store<<<1, 32>>>(stored) : tiny<<<1, 32>>>(); };
  launch_one();
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (long launch = 1; launch < launches; ++launch) launch_one();
  const cudaError_t result = cudaDeviceSynchronize();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  if (result != cudaSuccess) {
    std::fprintf(stderr, "launches: %s\n", cudaGetErrorString(result));
    return 1;
  }

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("RESULT {\"time\": %.4f, \"peak_mb\": %.1f}\n", time.count() / (launches - 1),
              usage.ru_maxrss * 1024 / 1e6);
}

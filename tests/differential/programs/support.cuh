// What the self-checking programs share: CUDA calls that are checked and timed, and results.
// Standard output has only what must be the same in every run. Times go to standard error.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

// Makes a CUDA call and times it. If it fails, the program ends.
#define CHECK(call) require_success(#call, timed(#call, [&] { return call; }))

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// The longest time that each kind of call took, which is printed at exit.
class CallTimes {
 public:
  ~CallTimes() {
    for (const auto& [name, time] : longest_) {
      std::fprintf(stderr, "timing: longest %s %.6f\n", name.c_str(), time.count());
    }
  }

  void add(const std::string& name, Seconds time) {
    const std::scoped_lock lock(mutex_);
    longest_[name] = std::max(longest_[name], time);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Seconds> longest_;
};

inline CallTimes call_times;

// Times an action under the name of its call, which is the text before any parenthesis.
template <class Action>
auto timed(const std::string& call, Action action) {
  const Clock::time_point start = Clock::now();
  const auto result = action();
  call_times.add(call.substr(0, call.find('(')), Clock::now() - start);
  return result;
}

// Other threads may still be running, so this runs no destructors.
[[noreturn]] inline void fail(const std::string& problem) {
  std::printf("%s\n", problem.c_str());
  std::fflush(stdout);
  std::_Exit(EXIT_FAILURE);
}

inline void require_success(const std::string& call, cudaError_t error) {
  if (error != cudaSuccess) fail(call + " failed with " + cudaGetErrorName(error));
}

// A profiler is loaded during the first call, so that call is not timed.
inline void initialise_cuda() { require_success("cudaSetDevice", cudaSetDevice(0)); }

inline cudaStream_t create_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// CUDA loads a kernel at its first launch, which takes memory and may wait for running kernels.
template <class Kernel>
void preload(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  CHECK(cudaFuncGetAttributes(&attributes, kernel));
}

// Launches exactly `threads` threads. Above 128, the number must be a multiple of 128.
template <class Kernel, class... Arguments>
void launch(Kernel* kernel, unsigned threads, cudaStream_t stream, Arguments... arguments) {
  const unsigned block = std::min(threads, 128U);
  require_success("a launch", timed("launch", [&] {
                    kernel<<<threads / block, block, 0, stream>>>(arguments...);
                    return cudaGetLastError();
                  }));
}

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T>
T* copy_to_device(const std::vector<T>& values) {
  T* device = nullptr;
  CHECK(cudaMalloc(&device, values.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  // A copy from pageable memory may return early, and non-blocking streams do not wait for it.
  CHECK(cudaDeviceSynchronize());
  return device;
}

template <class T>
T* copy_to_managed(const std::vector<T>& values) {
  T* managed = nullptr;
  CHECK(cudaMallocManaged(&managed, values.size() * sizeof(T)));
  std::copy(values.begin(), values.end(), managed);
  return managed;
}

template <class T>
T* copy_to_pinned(const std::vector<T>& values) {
  T* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, values.size() * sizeof(T)));
  std::copy(values.begin(), values.end(), pinned);
  return pinned;
}

// Prints how many values differ from the expected ones, and an FNV-1a digest of all values.
template <class T>
bool print_comparison(const std::string& name, const T* actual, const std::vector<T>& expected) {
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) wrong += actual[i] != expected[i] ? 1 : 0;
  unsigned long long digest = 0xCBF29CE484222325;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(actual);
  for (std::size_t i = 0; i < expected.size() * sizeof(T); ++i) {
    digest = (digest ^ bytes[i]) * 0x100000001B3;
  }
  std::printf("%s: %zu of %zu wrong, digest %016llx\n", name.c_str(), wrong, expected.size(),
              digest);
  return wrong == 0;
}

// Waits for all work to finish, and then compares values in device memory in the same way.
template <class T>
bool check_device(const std::string& name, const T* device, const std::vector<T>& expected) {
  std::vector<T> actual(expected.size());
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(actual.data(), device, actual.size() * sizeof(T), cudaMemcpyDeviceToHost));
  return print_comparison(name, actual.data(), expected);
}

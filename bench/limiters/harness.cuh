// What memory.cu and compute.cu share: buffers that are filled without launching a kernel, error
// checks, and a checksum of the outputs.

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int threads = 256;
constexpr int mebi = 1 << 20;
constexpr unsigned whole_warp = 0xffffffff;

inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
  std::exit(1);
}

// Waits for the kernel that was just launched, and exits if it failed.
inline void finish(const char* kernel) {
  check(cudaGetLastError(), kernel);
  check(cudaDeviceSynchronize(), kernel);
}

__host__ __device__ inline unsigned scramble(unsigned bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

// A pseudo-random number in [0, 1).
inline float uniform(unsigned seed) { return (scramble(seed + 1) >> 8) * 0x1p-24f; }

__device__ inline int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(whole_warp, value, distance);
  }
  return value;
}

// One cudaMalloc allocation.
template <class Item>
class Buffer {
 public:
  // Holds zeros.
  explicit Buffer(size_t count) : count_(count) {
    check(cudaMalloc(&items_, count * sizeof(Item)), "cudaMalloc");
    check(cudaMemset(items_, 0, count * sizeof(Item)), "cudaMemset");
  }

  // Holds `make(i % period)` at index i. A short period keeps the set-up of a large buffer fast.
  template <class Make>
  Buffer(size_t count, Make make, size_t period = 65521) : Buffer(count) {
    std::vector<Item> first(std::min(count, period));
    for (size_t i = 0; i < first.size(); ++i) first[i] = make(static_cast<unsigned>(i));
    copy(0, first.data(), first.size());
    for (size_t done = first.size(); done < count; done *= 2) {
      copy(done, items_, std::min(done, count - done));
    }
  }

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { check(cudaFree(items_), "cudaFree"); }

  operator Item*() const { return items_; }
  size_t size() const { return count_; }

 private:
  void copy(size_t start, const Item* source, size_t count) {
    check(cudaMemcpy(items_ + start, source, count * sizeof(Item), cudaMemcpyDefault),
          "cudaMemcpy");
  }

  Item* items_ = nullptr;
  size_t count_;
};

inline float4 uniform4(unsigned seed) {
  return {uniform(4 * seed), uniform(4 * seed + 1), uniform(4 * seed + 2), uniform(4 * seed + 3)};
}

inline std::uint64_t checksum = 0xcbf29ce484222325;

// Also adds evenly spaced items of the kernel's output to the checksum, with FNV-1a.
template <class Item>
void finish(const char* kernel, const Buffer<Item>& output) {
  finish(kernel);
  const size_t samples = std::min<size_t>(output.size(), 251);
  std::vector<unsigned char> bytes(samples * sizeof(Item));
  check(cudaMemcpy2D(bytes.data(), sizeof(Item), output, output.size() / samples * sizeof(Item),
                     sizeof(Item), samples, cudaMemcpyDeviceToHost),
        kernel);
  for (const unsigned char byte : bytes) checksum = (checksum ^ byte) * 0x100000001b3;
}

inline void print_checksum() {
  std::printf("checksum %016llx\n", static_cast<unsigned long long>(checksum));
}

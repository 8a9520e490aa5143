// Shared definitions for the zoo's test cases, called exhibits. An exhibit launches some kernels,
// and its result is whatever they leave in `out`.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#define CHECK(call) check(call, #call)

inline void check(int result, const char* call) {
  if (result == 0) return;
  std::fprintf(stderr, "zoo: %s failed with %d\n", call, result);
  std::exit(1);
}

constexpr int cells = 1 << 26;

// Three arrays of `cells` floats. The inputs lie between 0 and 1, and `out` starts as zeros.
struct Arrays {
  const float* a;
  const float* b;
  float* out;
};

using Exhibit = void (*)(Arrays);

inline std::map<std::string, Exhibit> exhibits;

#define EXHIBIT(name)                                                         \
  static void show_##name(Arrays);                                            \
  static const bool has_##name = exhibits.emplace(#name, show_##name).second; \
  static void show_##name([[maybe_unused]] Arrays x)

// Defines an exhibit that launches the kernel of the same name once.
#define KERNEL_EXHIBIT(name, grid, block) \
  EXHIBIT(name) { name<<<grid, block>>>(x); }

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__host__ __device__ inline unsigned scramble(unsigned bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

// Module variables, accessed in every possible way.
#pragma once

#include "zoo.cuh"

__device__ float running_total = 5;
__device__ float uninitialised[64];
__device__ float* pointer_to_total = &running_total;
static __device__ int private_count;
__constant__ float weights[8];
__managed__ int managed_count;

// `alias` points to running_total, by the address that the host got for it.
__global__ void device_variables(Arrays x, volatile float* alias) {
  static int calls = 3;
  *alias += 1;
  *const_cast<volatile float*>(&running_total) *= 2;
  *pointer_to_total += ++calls + ++private_count + uninitialised[9]++;
  x.out[calls] = *alias;
}

EXHIBIT(device_variables) {
  void* alias = nullptr;
  CHECK(cudaGetSymbolAddress(&alias, running_total));
  for (const int blocks : {1, 1, 1}) device_variables<<<blocks, 1>>>(x, static_cast<float*>(alias));
  CHECK(cudaMemcpyFromSymbol(x.out, running_total, sizeof(float), 0, cudaMemcpyDeviceToDevice));
}

__global__ void constant_variables(Arrays x, bool by_pointer) {
  const float* volatile table = by_pointer ? weights : x.a;
  x.out[thread_index()] += weights[1] + weights[threadIdx.x % 8] * table[threadIdx.x % 4];
}

// The constants change, in stream order, between launches.
EXHIBIT(constant_variables) {
  for (int round = 1; round <= 3; ++round) {
    CHECK(cudaMemcpyToSymbolAsync(weights, x.a + 8 * round, sizeof weights, 0,
                                  cudaMemcpyDeviceToDevice));
    constant_variables<<<round, 64>>>(x, true);
  }
}

__global__ void keep_constant(const float** kept) { kept[threadIdx.x] = weights + threadIdx.x; }

__global__ void follow_constant(Arrays x, const float** kept, const float* alias) {
  x.out[threadIdx.x] = *kept[threadIdx.x] + (kept[threadIdx.x] - alias);
}

// The pointers outlive the launch that made them, and the constants change meanwhile.
EXHIBIT(constant_pointers) {
  const float** kept = nullptr;
  void* alias = nullptr;
  CHECK(cudaMalloc(&kept, 8 * sizeof *kept));
  CHECK(cudaGetSymbolAddress(&alias, weights));
  keep_constant<<<1, 8>>>(kept);
  CHECK(cudaMemcpyToSymbol(weights, x.b, sizeof weights, 0, cudaMemcpyDeviceToDevice));
  follow_constant<<<1, 8>>>(x, kept, static_cast<float*>(alias));
}

__global__ void managed_variable(Arrays x) { x.out[managed_count++] = 1; }

EXHIBIT(managed_variable) {
  managed_count = 10;
  managed_variable<<<1, 1>>>(x);
  CHECK(cudaDeviceSynchronize());
  managed_count += 10;
  managed_variable<<<1, 1>>>(x);
}

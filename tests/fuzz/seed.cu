// The fuzzer's seed: a small kernel whose cubin exercises each part of the reader.

#include <cstdio>
#include <new>

__device__ int total = 1;
__device__ int zeroed[4];
__constant__ int factor;

struct Step {
  __device__ virtual int next(int value) const { return value * factor; }
};

__global__ void seed(Step* step, int value) {
  if (value == 0) new (step) Step;
  while (value % 7 != 0) value = step->next(value) + zeroed[threadIdx.x];
  if (value > total) printf("%d %p", value, &factor);
}

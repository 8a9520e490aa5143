// Branches, jump tables and calls.
#pragma once

#include <cassert>

#include "zoo.cuh"

__global__ void mandelbrot(Arrays x) {
  const float2 c{thread_index() % 4096 / 1400.0f - 2.1f, thread_index() / 4096 / 1700.0f - 1.2f};
  float2 z{};
  int steps = 0;
  for (; steps < 128 && z.x * z.x + z.y * z.y < 4; ++steps) {
    z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
  }
  x.out[thread_index()] = steps;
}
KERNEL_EXHIBIT(mandelbrot, 4096 * 4096 / 256, 256)

__global__ void collatz(Arrays x) {
  int steps = 0;
  for (std::uint64_t n = thread_index() + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  x.out[thread_index()] = steps;
}
KERNEL_EXHIBIT(collatz, 8192, 256)

__global__ void bitonic_sort(Arrays x) {
  __shared__ float keys[512];
  const int own = threadIdx.x;
  keys[own] = x.a[thread_index()];
  for (int run = 2; run <= blockDim.x; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      const int other = own ^ gap;
      if (other > own && (keys[own] > keys[other]) == ((own & run) == 0)) {
        const float kept = keys[own];
        keys[own] = keys[other];
        keys[other] = kept;
      }
    }
  }
  __syncthreads();
  x.out[thread_index()] = keys[own];
}
KERNEL_EXHIBIT(bitonic_sort, 16384, 512)

__global__ void early_exits(Arrays x) {
  const float value = x.a[thread_index()];
  if (value < 0.25f) return;
  x.out[thread_index()] = value;
  if (threadIdx.x % 5 == 0) return;
  x.out[thread_index()] += x.b[thread_index()];
}
KERNEL_EXHIBIT(early_exits, 100, 77)

// The cases fall through, so the jump table's targets are inside straight-line code.
__global__ void jump_table(Arrays x) {
  float value = x.a[thread_index()];
  asm volatile(R"({
    cases: .branchtargets c0, c1, c2, c3, c4;
    brx.idx %1, cases;
    c0: add.rn.f32 %0, %0, 1.0;
    c1: mul.rn.f32 %0, %0, %0;
    c2: sin.approx.f32 %0, %0;
    c3: add.rn.f32 %0, %0, 3.0;
    c4: mul.rn.f32 %0, %0, 5.0;
  })"
               : "+f"(value)
               : "r"(scramble(thread_index()) % 5));
  x.out[thread_index()] = value;
}
KERNEL_EXHIBIT(jump_table, 64, 256)

__device__ __noinline__ float fibonacci(int n, float one) {
  return n < 2 ? one : fibonacci(n - 1, one) * 0.5f + fibonacci(n - 2, one);
}

__global__ void recursion(Arrays x) {
  x.out[thread_index()] = fibonacci(3 + threadIdx.x % 7, x.a[thread_index()]);
}
KERNEL_EXHIBIT(recursion, 4096, 256)

struct Shape {
  float size;
  __device__ virtual float area(float scale) const = 0;
};
struct Circle : Shape {
  __device__ float area(float scale) const override { return 3.14f * size * size * scale; }
};
struct Wave : Shape {
  __device__ float area(float scale) const override { return sinf(size * scale) + scale; }
};

__global__ void make_shapes(Shape** shapes, char* room) {
  char* own = room + 16 * threadIdx.x;
  Shape* shape = threadIdx.x % 3 == 0 ? static_cast<Shape*>(new (own) Circle) : new (own) Wave;
  shape->size = threadIdx.x;
  shapes[threadIdx.x] = shape;
}

__global__ void virtual_calls(Arrays x, Shape** shapes) {
  float sum = 0;
  for (int at = 0; at < 8; ++at) sum += shapes[(thread_index() / 8 + at) % 32]->area(x.a[at]);
  x.out[thread_index()] = sum;
}

EXHIBIT(virtual_calls) {
  Shape** shapes = nullptr;
  CHECK(cudaMalloc(&shapes, 1024));
  make_shapes<<<1, 32>>>(shapes, reinterpret_cast<char*>(shapes + 32));
  virtual_calls<<<16384, 256>>>(x, shapes);
  virtual_calls<<<16384, 256>>>(x, shapes);
}

using Operation = float (*)(float);
__device__ float halve(float value) { return 0.5f * value; }
__device__ float cube(float value) { return value * value * value; }
__device__ float negate(float value) { return 1 - value; }
__device__ Operation operations[] = {halve, cube, nullptr};

// One kernel takes a function pointer, which other kernels call and compare.
__global__ void store_pointer() { operations[2] = negate; }

__global__ void function_pointers(Arrays x) {
  const Operation operation = operations[threadIdx.x % 3];
  x.out[thread_index()] += operation(x.a[thread_index()]) + (operation == negate);
}

EXHIBIT(function_pointers) {
  store_pointer<<<1, 1>>>();
  // A kernel that cannot be decoded is assumed to wait, so none is examined while it runs.
  CHECK(cudaDeviceSynchronize());
  function_pointers<<<64, 256>>>(x);
  function_pointers<<<64, 256>>>(x);
}

// These call functions that the driver provides.
__global__ void prints(Arrays x) {
  if (thread_index() != 37) return;
  printf("a is %.3f\n", x.a[0]);
  printf("and b is %.3f\n", x.b[0]);
  x.out[0] = x.a[0] * x.b[0];
}
KERNEL_EXHIBIT(prints, 2, 32)

__global__ void allocates(Arrays x) {
  auto* cell = static_cast<volatile float*>(malloc(sizeof(float)));
  *cell = x.a[thread_index()];
  x.out[thread_index()] = *cell * 2;
  free(const_cast<float*>(cell));
}
KERNEL_EXHIBIT(allocates, 2, 32)

__global__ void asserts(Arrays x) {
  assert(x.a[thread_index()] < 2);
  x.out[thread_index()] = x.a[thread_index()] + 1;
}
KERNEL_EXHIBIT(asserts, 2, 32)

// The kernels that the checker runs. Each thread writes one result.

#include "algorithms.h"

using namespace warpmeter::checker;

#define KERNEL(name)                                                    \
  extern "C" __global__ void run_##name(std::uint64_t* out, Input in) { \
    out[threadIdx.x] = name(in, threadIdx.x);                           \
  }

KERNEL(branches)
KERNEL(loops)
KERNEL(neighbours)
KERNEL(gathers)
KERNEL(calls)
KERNEL(integer_division)
KERNEL(float_division)
KERNEL(wide_integers)
KERNEL(doubles)

// Threads exchange values through shared memory, with bank conflicts, and some exit early.
extern "C" __global__ void run_exchange(std::uint64_t* out, Input in) {
  __shared__ std::uint32_t tile[4 * thread_count];
  tile[4 * threadIdx.x] = in[3 * threadIdx.x];
  __syncthreads();
  const std::uint32_t value = tile[4 * (thread_count - 1 - threadIdx.x)];
  if (value % 4 == 0) return;
  out[threadIdx.x] = value;
}

// The checker knows generic addresses, jump tables and the condition code only before Volta.
#if __CUDA_ARCH__ < 700
KERNEL(condition_code_test)

extern "C" __global__ void run_generic(std::uint64_t* out, Input in) {
  __shared__ std::uint32_t tile[thread_count];
  std::uint32_t own[2] = {};
  own[in[0] % 2] = tile[threadIdx.x] = in[threadIdx.x];
  Input volatile places[] = {in + threadIdx.x, tile + threadIdx.x, own + in[0] % 2};
  out[threadIdx.x] = *places[threadIdx.x % 3];
}

extern "C" __global__ void run_cases(std::uint64_t* out, Input in) {
  std::uint32_t value = in[threadIdx.x];
  asm volatile(R"({
    cases: .branchtargets c0, c1, c2;
    brx.idx %1, cases;
    c0: mul.lo.u32 %0, %0, 3;
    c1: add.u32 %0, %0, 5;
    c2: xor.b32 %0, %0, 9;
  })"
               : "+r"(value)
               : "r"(value % 3));
  out[threadIdx.x] = value;
}

// One warp adds up eight numbers, with the accesses of the kernel `sum` in NVIDIA's sample
// concurrentKernels.
extern "C" __global__ void add_up(std::uint64_t* out, const std::uint64_t* in) {
  __shared__ std::uint64_t partial[32];
  partial[threadIdx.x] = threadIdx.x < 8 ? in[threadIdx.x] : 0;
  for (unsigned gap = 16; gap > 0; gap /= 2) {
    __syncthreads();
    if (threadIdx.x < gap) partial[threadIdx.x] += partial[threadIdx.x + gap];
  }
  __syncthreads();
  *out = partial[0];
}
#endif

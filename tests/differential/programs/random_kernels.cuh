// The kernels of the random program. Each is a function of a thread's index, which the GPU runs on
// device memory and the model runs on the host. None gives the same result if it is run twice.
#pragma once

#include "support.cuh"

constexpr unsigned word_count = 4096;  // in each stream's own array
constexpr unsigned counter_count = 64;

template <class Step>
__global__ void for_each_thread(Step step) {
  step(thread_index());
}

// With an odd stride, no two threads write the same element.
struct AddStrided {
  unsigned* words;
  unsigned stride;
  unsigned value;

  __host__ __device__ void operator()(unsigned i) const {
    words[i * stride % word_count] += value + i;
  }
};

struct AddScattered {
  unsigned* words;
  const unsigned* permutation;
  unsigned value;

  __host__ __device__ void operator()(unsigned i) const { words[permutation[i]] += value ^ i; }
};

// Other streams write the bytes between the ones that this kernel writes.
struct AddToBytes {
  std::uint8_t* bytes;
  unsigned stride;
  unsigned value;

  __host__ __device__ void operator()(unsigned i) const { bytes[i * stride] += value + i; }
};

// Every stream adds to the same counters.
struct AddAtomically {
  unsigned* counters;
  unsigned value;

  __host__ __device__ void operator()(unsigned i) const {
    unsigned* counter = &counters[(value + i) % counter_count];
#ifdef __CUDA_ARCH__
    atomicAdd(counter, value);
#else
    __atomic_fetch_add(counter, value, __ATOMIC_RELAXED);
#endif
  }
};

// No argument points to the memory that this writes.
struct AddThroughPointer {
  unsigned* const* pointer;
  unsigned value;

  __host__ __device__ void operator()(unsigned i) const { (*pointer)[i] += value * i + 1; }
};

struct AddArray {
  unsigned* words;
  const unsigned* other;

  __host__ __device__ void operator()(unsigned i) const { words[i] += 3 * other[i] + 1; }
};

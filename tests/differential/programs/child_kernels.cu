// Kernels that launch kernels, in the five phases of phases.cuh. Every launch changes what the next
// one reads, so a launch that ran twice, or not at all, shows in the results.
//
//   child_kernels [OPTIONS of Phases]

#include "phases.cuh"

constexpr unsigned children = 4;
constexpr unsigned child_threads = 128;
constexpr unsigned value_count = children * child_threads;

__global__ void scale_and_add(unsigned* values, unsigned added) {
  values[thread_index()] = 3 * values[thread_index()] + added;
}

// A block's children share a stream, so the last one runs after the others.
__global__ void launch_children(unsigned* values) {
  scale_and_add<<<1, child_threads>>>(values + threadIdx.x * child_threads, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) scale_and_add<<<children, child_threads>>>(values, 7);
}

int main(int count, char** words) {
  const Phases phases({words + 1, words + count});
  initialise_cuda();
  std::vector<unsigned> values(value_count, 1);
  unsigned* on_device = copy_to_device(values);
  phases.run([&] {
    for (int round = 0; round < 3; ++round) {
      launch(launch_children, children, nullptr, on_device);
      for (unsigned i = 0; i < value_count; ++i)
        values[i] = 3 * (3 * values[i] + i / child_threads) + 7;
    }
    CHECK(cudaDeviceSynchronize());
  });
  return check_device("values", on_device, values) ? EXIT_SUCCESS : EXIT_FAILURE;
}

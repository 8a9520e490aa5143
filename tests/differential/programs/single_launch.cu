// Programs that launch one kernel once, so no other launch can give its duration.

#include "hazards.cuh"

__global__ void add_scattered(float* values, const unsigned* indices) {
  values[indices[thread_index()]] += 0.5F * static_cast<float>(thread_index());
}

__global__ void trap_if_zero(unsigned* word) {
  if (*word == 0) __trap();
  ++*word;
}

namespace {

constexpr unsigned threads = 1 << 14;
constexpr unsigned value_count = 8 * threads;

// Multiplying by an odd number modulo a power of two gives each thread an index of its own.
std::vector<unsigned> scattered_indices() {
  std::vector<unsigned> indices(threads);
  for (unsigned i = 0; i < threads; ++i) indices[i] = i * 40503 % value_count;
  return indices;
}

std::vector<float> initial_values() { return std::vector<float>(value_count, 1); }

// Every sum is exact, so it does not matter whether the GPU fuses the multiplication into it.
std::vector<float> expected_values() {
  std::vector<float> values = initial_values();
  const std::vector<unsigned> indices = scattered_indices();
  for (unsigned i = 0; i < threads; ++i) values[indices[i]] += 0.5F * static_cast<float>(i);
  return values;
}

}  // namespace

bool launch_once_on_device() {
  float* values = copy_to_device(initial_values());
  launch(add_scattered, threads, nullptr, values, copy_to_device(scattered_indices()));
  return check_device("values", values, expected_values());
}

bool launch_once_on_managed() {
  float* values = copy_to_managed(initial_values());
  launch(add_scattered, threads, nullptr, values, copy_to_managed(scattered_indices()));
  CHECK(cudaDeviceSynchronize());
  return print_comparison("values", values, expected_values());
}

// The launch must succeed, and the error must come from the call that waits for the kernel. The
// program then exits with a status of its own, which a profiler must pass on.
bool trap_in_kernel() {
  unsigned* word = copy_to_device(std::vector<unsigned>{0});
  void* arguments[] = {&word};
  const cudaError_t launched =
      timed("launch", [&] { return cudaLaunchKernel(trap_if_zero, 1, 1, arguments); });
  const cudaError_t waited = timed("cudaDeviceSynchronize", [] { return cudaDeviceSynchronize(); });
  std::printf("cudaLaunchKernel: %s\n", cudaGetErrorName(launched));
  std::printf("cudaDeviceSynchronize: %s\n", cudaGetErrorName(waited));
  if (launched == cudaSuccess && waited != cudaSuccess) std::exit(3);
  return false;
}

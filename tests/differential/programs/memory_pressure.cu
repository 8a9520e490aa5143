// The program needs all of the GPU's memory, so an allocation fails if a profiler holds any. These
// cases must have the GPU to themselves.

#include "hazards.cuh"

__global__ void increment_strided(unsigned* words, std::size_t stride) {
  ++words[thread_index() * stride];
}

__global__ void first_launch() {}

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t page_size = 2 * mebibyte;
constexpr unsigned threads = 1024;

// Returns null if there is no room.
void* try_allocate(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t error = timed("cudaMalloc", [&] { return cudaMalloc(&memory, bytes); });
  if (error != cudaErrorMemoryAllocation) require_success("cudaMalloc", error);
  cudaGetLastError();  // clears the error, which the next launch would otherwise report
  return error == cudaSuccess ? memory : nullptr;
}

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return free / page_size * page_size;
}

// Makes CUDA allocate whatever it needs for a launch now, before the free memory is measured.
cudaStream_t prepare_to_launch() {
  const cudaStream_t stream = create_stream();
  preload(increment_strided);
  launch(first_launch, 1, stream);
  CHECK(cudaStreamSynchronize(stream));
  return stream;
}

}  // namespace

// The kernel writes all over a large buffer, and there is room for one copy of that buffer.
bool allocate_while_held() {
  constexpr unsigned rounds = 12;
  constexpr std::size_t buffer_size = 512 * mebibyte;
  constexpr std::size_t request = buffer_size + buffer_size / 2;
  constexpr std::size_t slack = 64 * mebibyte;
  constexpr std::size_t pitch = buffer_size / threads;
  const cudaStream_t stream = prepare_to_launch();
  unsigned* words = nullptr;
  CHECK(cudaMalloc(&words, buffer_size));
  CHECK(cudaMemsetAsync(words, 0, buffer_size, stream));
  CHECK(cudaStreamSynchronize(stream));
  void* ballast = nullptr;
  CHECK(cudaMalloc(&ballast, free_bytes() - request - slack));

  const auto launch_and_wait = [&](unsigned /*round*/) {
    launch(increment_strided, threads, stream, words, pitch / sizeof *words);
    CHECK(cudaStreamSynchronize(stream));
  };
  unsigned failures = 0;
  const auto allocate = [&](unsigned round) {
    std::this_thread::sleep_for(std::chrono::microseconds(100 << round % 6));
    for (int repeat = 0; repeat < 2; ++repeat) {
      void* memory = try_allocate(request);
      if (memory == nullptr) ++failures;
      CHECK(cudaFree(memory));
    }
  };
  run_in_lockstep(rounds, launch_and_wait, allocate);
  CHECK(cudaFree(ballast));

  std::printf("failed allocations: %u\n", failures);
  std::vector<unsigned> written(threads);
  CHECK(cudaMemcpy2D(written.data(), sizeof *words, words, pitch, sizeof *words, threads,
                     cudaMemcpyDeviceToHost));
  return print_comparison("words", written.data(), std::vector<unsigned>(threads, rounds)) &&
         failures == 0;
}

// Not all memory that cudaMemGetInfo reports as free can be allocated. So the GPU is filled until
// allocations fail, and the free memory at a launch is exactly one block that was just released.
bool allocate_what_was_free() {
  const cudaStream_t stream = prepare_to_launch();
  unsigned* words = copy_to_device(std::vector<unsigned>(threads));
  const std::size_t sizes[] = {4 * mebibyte, 16 * mebibyte, 64 * mebibyte};
  std::vector<void*> blocks(std::size(sizes));
  for (std::size_t i = 0; i < blocks.size(); ++i) CHECK(cudaMalloc(&blocks[i], sizes[i]));
  std::vector<void*> ballast;
  for (std::size_t size = 8192 * mebibyte; size >= page_size; size /= 2) {
    while (void* memory = try_allocate(size)) ballast.push_back(memory);
  }

  bool right = true;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    CHECK(cudaFree(blocks[i]));
    launch(increment_strided, threads, stream, words, std::size_t{1});
    const bool allocated = try_allocate(sizes[i]) != nullptr;
    std::printf("allocating the %zu MiB that were free: %s\n", sizes[i] / mebibyte,
                allocated ? "succeeded" : "failed");
    right &= allocated;
    CHECK(cudaStreamSynchronize(stream));
  }
  for (void* memory : ballast) CHECK(cudaFree(memory));
  return check_device("words", words, std::vector<unsigned>(threads, blocks.size())) && right;
}

// Kernels of every kind, for testing instrumentation. Prints a checksum for each exhibit.
//
//   zoo [EXHIBIT...]
//   zoo --list

#include <vector>

#include "arithmetic.cuh"
#include "control.cuh"
#include "launches.cuh"
#include "memory.cuh"
#include "tensor.cuh"
#include "tensor_maps.cuh"
#include "variables.cuh"

__global__ void zoo_fill(float* array, unsigned seed) {
  array[thread_index()] = (scramble(thread_index() + seed) >> 8) * 0x1p-24f;
}

__global__ void zoo_checksum(const float* array, unsigned* total) {
  unsigned sum = 0;
  for (int at = thread_index(); at < cells; at += gridDim.x * blockDim.x) {
    sum += scramble(__float_as_uint(array[at]) + at);
  }
  atomicAdd(total, sum);
}

int main(int count, char** words) {
  std::vector<std::string> names(words + 1, words + count);
  if (names == std::vector<std::string>{"--list"}) {
    for (const auto& exhibit : exhibits) std::puts(exhibit.first.c_str());
    return 0;
  }
  if (names.empty()) {
    for (const auto& exhibit : exhibits) names.push_back(exhibit.first);
  }
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, (3 * size_t{cells} + 1) * sizeof(float)));
  float* out = memory + 2 * cells;
  zoo_fill<<<2 * cells / 256, 256>>>(memory, 1);
  for (const std::string& name : names) {
    CHECK(cudaMemset(out, 0, (cells + 1) * sizeof(float)));
    CHECK(cudaDeviceSynchronize());
    exhibits.at(name)({memory, memory + cells, out});
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    zoo_checksum<<<1024, 256>>>(out, reinterpret_cast<unsigned*>(out + cells));
    unsigned checksum = 0;
    CHECK(cudaMemcpy(&checksum, out + cells, sizeof checksum, cudaMemcpyDeviceToHost));
    std::printf("%s %08x\n", name.c_str(), checksum);
    std::fflush(stdout);
  }
}

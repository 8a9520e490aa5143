// Heat spreading over a plate: a small program with something for each part of a profile.

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace heat {

constexpr int side = 4096;
constexpr size_t cells = size_t{side} * side;

template <int Radius>
__global__ void diffuse(const float* before, float* after) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int dy = -Radius; dy <= Radius; ++dy) {
    for (int dx = -Radius; dx <= Radius; ++dx) {
      sum += before[min(max(y + dy, 0), side - 1) * side + min(max(x + dx, 0), side - 1)];
    }
  }
  after[y * side + x] = sum / ((2 * Radius + 1) * (2 * Radius + 1));
}

__global__ void total_heat(const float* plate, float* total) {
  float sum = 0;
  for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < cells;
       at += gridDim.x * blockDim.x) {
    sum += plate[at];
  }
  atomicAdd(total, sum);
}

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "heat: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

float measure(const float* plate, float* scratch) {
  const Range range("measure");
  float total = 0;
  check(cudaMemset(scratch, 0, sizeof total));
  total_heat<<<256, 256>>>(plate, scratch);
  check(cudaMemcpy(&total, scratch, sizeof total, cudaMemcpyDeviceToHost));
  return total;
}

}  // namespace heat

int main() {
  using namespace heat;
  std::vector<float> host(cells);
  host[cells / 2 + side / 2] = 1000;
  float* plate = nullptr;
  float* spare = nullptr;
  check(cudaMalloc(&plate, cells * sizeof(float)));
  check(cudaMalloc(&spare, cells * sizeof(float)));
  {
    const Range range("upload");
    check(cudaMemcpy(plate, host.data(), cells * sizeof(float), cudaMemcpyHostToDevice));
  }

  const dim3 block(32, 8);
  const dim3 grid(side / block.x, side / block.y);
  float total = 0;
  for (int step = 0; step < 20; ++step) {
    const Range range("step");
    for (int sweep = 0; sweep < 5; ++sweep) {
      diffuse<1><<<grid, block>>>(plate, spare);
      diffuse<3><<<grid, block>>>(spare, plate);
    }
    total = measure(plate, spare);
  }

  const Range range("download");
  check(cudaMemcpy(host.data(), plate, cells * sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("total heat %.0f, centre %.3f\n", total, host[cells / 2 + side / 2]);
}

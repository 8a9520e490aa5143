// Smooths 200 video frames on the GPU. docs/tutorial.md makes it faster in three steps, and the
// argument says how many of them to apply.
//
//   warpmeter run frames 0|1|2|3

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>

constexpr int side = 2048;
constexpr size_t frame_bytes = sizeof(float) * side * side;

__global__ void smooth(const float* in, float* out, bool coalesced) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  const int second = blockIdx.y * blockDim.y + threadIdx.y;
  const int x = coalesced ? first : second;
  const int y = coalesced ? second : first;
  const int at = y * side + x;
  out[at] = (in[at - (x > 0)] + in[at] + in[at + (x < side - 1)]) / 3;
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "frames: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

int main(int count, char** arguments) {
  const int fixes = count > 1 ? std::atoi(arguments[1]) : 0;
  const bool pinned = fixes >= 1;
  const bool reuse_buffers = fixes >= 2;
  const bool coalesced = fixes >= 3;

  float* frame = nullptr;
  if (pinned) {
    check(cudaMallocHost(&frame, frame_bytes));
  } else {
    frame = new float[side * side];
  }
  for (int at = 0; at < side * side; ++at) frame[at] = at % 251;

  const dim3 block(32, 8);
  const dim3 grid(side / block.x, side / block.y);
  float* image = nullptr;
  float* scratch = nullptr;
  for (int number = 0; number < 200; ++number) {
    nvtxRangePushA("frame");
    if (number == 0 || !reuse_buffers) {
      check(cudaFree(image));
      check(cudaFree(scratch));
      check(cudaMalloc(&image, frame_bytes));
      check(cudaMalloc(&scratch, frame_bytes));
    }
    check(cudaMemcpy(image, frame, frame_bytes, cudaMemcpyHostToDevice));
    for (int pass = 0; pass < 4; ++pass) {
      smooth<<<grid, block>>>(image, scratch, coalesced);
      smooth<<<grid, block>>>(scratch, image, coalesced);
    }
    check(cudaMemcpy(frame, image, frame_bytes, cudaMemcpyDeviceToHost));
    nvtxRangePop();
  }
  std::printf("centre pixel: %.4f\n", frame[side * (side + 1) / 2]);
}

// Opens and closes three capture windows of ten launches each, with cudaProfilerStart or, if it has
// an argument, with the NVTX range "window". Prints how long the slowest opening and closing took.

#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void tiny() {}

template <class Call>
double milliseconds_of(Call call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

bool launch(int count) {
  for (; count > 0; --count) tiny<<<1, 32>>>();
  return cudaDeviceSynchronize() == cudaSuccess;
}

int main(int count, char**) {
  const bool by_range = count > 1;
  const auto open = [=] { by_range ? nvtxRangePushA("window") : cudaProfilerStart(); };
  const auto close = [=] { by_range ? nvtxRangePop() : cudaProfilerStop(); };
  nvtxMarkA("start");  // the first NVTX call loads the tool
  double opening = 0;
  double closing = 0;
  for (int window = 0; window < 3; ++window) {
    if (!launch(100)) return 1;
    opening = std::max(opening, milliseconds_of(open));
    if (!launch(10)) return 1;
    closing = std::max(closing, milliseconds_of(close));
  }
  std::printf("RESULT {\"open\": %.4f, \"close\": %.4f}\n", opening, closing);
}

#include "fakes/cublas.h"

CUresult launch_from_cublas(CUfunction kernel) {
  return cuLaunchKernel(kernel, 1, 1, 1, 100, 1, 1, 0, nullptr, nullptr, nullptr);
}

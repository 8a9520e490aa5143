// A fake libcublas, whose kernels warpmeter takes for NVIDIA's. It launches the kernel it is given.
#pragma once

#include <cuda.h>

CUresult launch_from_cublas(CUfunction kernel);

// A library with one of NVIDIA's names, which launches for its caller.
#pragma once

#include <cuda.h>

CUresult launch_from_cublas(CUfunction kernel);

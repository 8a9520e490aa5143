// Makes a tiled tensor map, without linking the driver.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <vector>

// The map stays empty before Hopper, which has no TMA.
inline CUtensorMap tensor_map(CUtensorMapDataType type, const void* address,
                              std::vector<cuuint64_t> extents, std::vector<cuuint64_t> strides,
                              std::vector<cuuint32_t> box) {
  const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTensorMapEncodeTiled"));
  const std::vector<cuuint32_t> steps(box.size(), 1);
  CUtensorMap map{};
  encode(&map, type, box.size(), const_cast<void*>(address), extents.data(), strides.data(),
         box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

// libcuda, loaded at run time.
#pragma once

#include <cuda.h>

#include <string>

#include "nvidia/shared_library.h"

namespace warpmeter::nvidia {

// The constructor throws Error if no driver is installed.
struct Driver {
  SharedLibrary library{"libcuda.so.1"};

  WARPMETER_BIND(init, cuInit);
  WARPMETER_BIND(get_version, cuDriverGetVersion);
  WARPMETER_BIND(get_error_name, cuGetErrorName);

  // The newest CUDA version that the driver supports. Works without cuInit.
  [[nodiscard]] int version() const;
  // A string that differs between driver builds and is safe in a file name.
  [[nodiscard]] std::string identity() const;
  // Formats a result: "CUDA_ERROR_NO_DEVICE (100)".
  [[nodiscard]] std::string describe(CUresult result) const;
};

}  // namespace warpmeter::nvidia

// libcuda, loaded at run time.
#pragma once

#include <cuda.h>

#include <string>

#include "nvidia/shared_library.h"

namespace warpmeter::nvidia {

// Constructing it throws if there is no driver.
struct Driver {
  SharedLibrary library{"libcuda.so.1"};

  WARPMETER_BIND(init, cuInit);
  WARPMETER_BIND(get_version, cuDriverGetVersion);
  WARPMETER_BIND(get_error_name, cuGetErrorName);

  // The newest CUDA that it runs. Needs no cuInit.
  [[nodiscard]] int version() const;
  // One word that differs between builds, and can be part of a file's name.
  [[nodiscard]] std::string identity() const;
  [[nodiscard]] std::string describe(CUresult result) const;
};

}  // namespace warpmeter::nvidia

#include "nvidia/driver.h"

#include "base/error.h"

namespace warpmeter::nvidia {

int Driver::version() const {
  int version = 0;
  const CUresult result = get_version(&version);
  if (result != CUDA_SUCCESS) throw Error("cuDriverGetVersion failed with {}", describe(result));
  return version;
}

// Uses the library's size, since its file name does not always hold the driver version (WSL2).
std::string Driver::identity() const {
  std::error_code unreadable;
  return sformat("{}-{}", version(), std::filesystem::file_size(library.path(), unreadable));
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  get_error_name(result, &name);
  return sformat("{} ({})", name != nullptr ? name : "an unknown error", static_cast<int>(result));
}

}  // namespace warpmeter::nvidia

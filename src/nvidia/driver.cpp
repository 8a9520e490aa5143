#include "nvidia/driver.h"

#include "base/error.h"

namespace warpmeter::nvidia {

int Driver::version() const {
  int version = 0;
  const CUresult result = get_version(&version);
  if (result != CUDA_SUCCESS) throw Error("cuDriverGetVersion gave {}", describe(result));
  return version;
}

// The file's name need not hold the driver's version, as on WSL2.
std::string Driver::identity() const {
  std::error_code unreadable;
  return sformat("{}-{}", version(), std::filesystem::file_size(library.path(), unreadable));
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  get_error_name(result, &name);
  return sformat("{} ({})", name != nullptr ? name : "an error", static_cast<int>(result));
}

}  // namespace warpmeter::nvidia

#include "doctor/driver_probe.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "nvidia/driver.h"

namespace warpmeter::doctor {

Notice explain_no_cuda() {
  try {
    const nvidia::Driver driver;
    const CUresult result = driver.init(0);
    if (result == CUDA_SUCCESS) return make_notice(cause::no_cuda_use, "");
    std::string detail =
        sformat("cuInit in {} gave {}.", driver.library.path().native(), driver.describe(result));
    if (result == CUDA_ERROR_STUB_LIBRARY) return make_notice(cause::stub_library, detail);
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) {
      return make_notice(cause::nvml_driver_mismatch, detail);
    }
    if (const auto visible = get_variable("CUDA_VISIBLE_DEVICES")) {
      detail += sformat(" CUDA_VISIBLE_DEVICES is {}.", shell_quote(*visible));
    }
    return make_notice(cause::no_gpu, detail);
  } catch (const Error& error) {
    return make_notice(cause::no_gpu, sformat("No NVIDIA driver: {}.", error.what()));
  }
}

}  // namespace warpmeter::doctor

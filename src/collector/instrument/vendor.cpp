#include "collector/instrument/vendor.h"

#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace warpmeter::instrument {
namespace {

constexpr std::array vendor_libraries{"/libcublas", "/libcudnn",    "/libcudss",    "/libcufft",
                                      "/libcurand", "/libcusolver", "/libcusparse", "/libcutensor",
                                      "/libnpp",    "/libnvblas",   "/libnvinfer",  "/libnvjpeg"};

constexpr std::array vendor_name_parts{
    "cublas",     "cudnn",      "cusparse",     "cusolver",    "xmma",       "nvjet_",
    "cutlass_75", "cutlass_80", "cutlass3x_sm", "turing_s",    "turing_h",   "turing_fp16",
    "ampere_s",   "ampere_h",   "ampere_d",     "ampere_fp16", "ampere_bf16"};

bool contains_any_part(std::string_view name, const auto& parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return contains(name, part); });
}

}  // namespace

bool called_by_vendor() {
  bool found = false;
  const auto check_frame = [](_Unwind_Context* frame, void* result) {
    Dl_info library{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers
    const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (::dladdr(address, &library) == 0 ||
        !contains_any_part(library.dli_fname, vendor_libraries)) {
      return _URC_NO_REASON;
    }
    *static_cast<bool*>(result) = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(check_frame, &found);
  return found;
}

bool has_vendor_name(std::string_view mangled_name) {
  return contains_any_part(mangled_name, vendor_name_parts);
}

}  // namespace warpmeter::instrument

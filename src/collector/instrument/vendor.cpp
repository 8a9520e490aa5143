#include "collector/instrument/vendor.h"

#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace warpmeter::instrument {
namespace {

constexpr std::array libraries{"/libcublas", "/libcudnn",    "/libcudss",    "/libcufft",
                               "/libcurand", "/libcusolver", "/libcusparse", "/libcutensor",
                               "/libnpp",    "/libnvblas",   "/libnvinfer",  "/libnvjpeg"};

constexpr std::array name_parts{
    "cublas",     "cudnn",      "cusparse",     "cusolver",    "xmma",       "nvjet_",
    "cutlass_75", "cutlass_80", "cutlass3x_sm", "turing_s",    "turing_h",   "turing_fp16",
    "ampere_s",   "ampere_h",   "ampere_d",     "ampere_fp16", "ampere_bf16"};

bool mentions(std::string_view text, const auto& parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return contains(text, part); });
}

}  // namespace

bool called_by_vendor() {
  bool found = false;
  const auto look = [](_Unwind_Context* frame, void* result) {
    Dl_info library{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as numbers
    const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (::dladdr(address, &library) == 0 || !mentions(library.dli_fname, libraries)) {
      return _URC_NO_REASON;
    }
    *static_cast<bool*>(result) = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(look, &found);
  return found;
}

bool has_vendor_name(std::string_view mangled_name) { return mentions(mangled_name, name_parts); }

}  // namespace warpmeter::instrument

#include "collector/instrument/empty_kernel.h"

namespace warpmeter::instrument {
namespace {

constexpr const char* empty_ptx = R"(
.version 6.4
.target sm_50
.address_size 64

.entry warpmeter_empty() {
  ret;
})";

}  // namespace

EmptyKernel::EmptyKernel(const nvidia::LaunchDriver& driver, OwnActivityFilter& own_activity)
    : driver_(driver), own_activity_(own_activity) {
  driver_.check(
      own_activity_.while_loading([&] { return driver_.load_module(&module_, empty_ptx); }),
      "compile an empty kernel");
  // If this fails, so does `launch`.
  driver_.module_function(&function_, module_, "warpmeter_empty");
}

EmptyKernel::~EmptyKernel() {
  own_activity_.while_loading([&] { return driver_.unload_module(module_); });
}

CUresult EmptyKernel::launch() const {
  return driver_.launch(function_, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
}

}  // namespace warpmeter::instrument

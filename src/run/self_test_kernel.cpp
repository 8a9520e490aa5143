#include "run/self_test_kernel.h"

#include <array>
#include <cmath>

#include "base/units.h"
#include "nvidia/launch_driver.h"
#include "terminal/terminal.h"

namespace warpmeter::run::self_test {
namespace {

// The kernel has a divergent loop, a predicated store, a call, a constant, a global variable and
// strided accesses.
constexpr const char* kernel_ptx = R"(
.version 6.4
.target sm_75
.address_size 64
.const .f32 factor = 0.5;
.global .align 32 .f32 results[1200];
.shared .align 8 .f32 tile[200];

.func (.reg .f32 sum) add_one(.reg .f32 value) {
  add.rn.f32 sum, value, 1.0;
  ret;
}

.entry known_counts() {
  .reg .pred %p;
  .reg .u32 %n, %block, %left, %cell;
  .reg .u64 %place, %first, %pair;
  .reg .f32 %value, %factor, %zero;
  mov.u32 %n, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %cell, tile;
  mad.lo.u32 %cell, %n, 8, %cell;
  st.volatile.shared.u32 [%cell], %n;
  ld.volatile.shared.u64 %pair, [%cell];
  mad.lo.u32 %n, %block, 100, %n;
  mov.u64 %first, results;
  mad.wide.u32 %place, %n, 8, %first;
  ld.volatile.global.f32 %zero, [%place];
  ld.const.f32 %factor, [factor];
  cvt.rn.f32.u32 %value, %n;
  add.rn.f32 %value, %value, %zero;
  rem.u32 %left, %n, 5;
  setp.eq.u32 %p, %left, 0;
  @%p bra done;
again:
  .pragma "nounroll";
  fma.rn.f32 %value, %value, %factor, %factor;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %p, %left, 0;
  @%p bra again;
done:
  call (%value), add_one, (%value);
  and.b32 %left, %n, 1;
  setp.ne.u32 %p, %left, 0;
  @%p st.volatile.global.f32 [%place + 4], %value;
  st.volatile.global.f32 [%place], %value;
  ret;
})";

using Results = std::array<float, 2 * threads>;

Results expected_results() {
  Results results{};
  for (std::size_t n = 0; n < threads; ++n) {
    auto value = static_cast<float>(n);
    for (std::size_t left = n % 5; left > 0; --left) value = std::fma(value, 0.5F, 0.5F);
    results.at(2 * n) = value + 1;
    if (n % 2 == 1) results.at(2 * n + 1) = value + 1;
  }
  return results;
}

// Selects the first GPU of architecture `sm` whose ordinal is at least `first`.
void use_gpu(const nvidia::LaunchDriver& driver, std::int64_t sm, std::int64_t first) {
  int count = 0;
  driver.check(driver.init(0), "start");
  driver.check(driver.device_count(&count), "list the GPUs");
  auto device = static_cast<CUdevice>(first);
  while (device < count && driver.sm_of(device) != sm) ++device;
  if (device >= count) throw Error("no sm_{} GPU is visible", sm);
  driver.use(device);
}

}  // namespace

int kernel_command(const Words& arguments) {
  const nvidia::LaunchDriver driver;
  const auto number = [&](std::size_t at) {
    return parse_integer(at < arguments.size() ? arguments[at] : "").value_or(0);
  };
  use_gpu(driver, number(0), number(1));
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr address = 0;
  driver.check(driver.load_module(&module, kernel_ptx), "compile the kernel");
  driver.check(driver.module_function(&kernel, module, "known_counts"), "load the kernel");
  driver.check(driver.module_variable(&address, nullptr, module, "results"), "find its results");
  Results results{};
  const bool correct = driver.launch(kernel, blocks, 1, 1, block_size, 1, 1, 0, nullptr, nullptr,
                                     nullptr) == CUDA_SUCCESS &&
                       driver.download(results.data(), address, sizeof results) == CUDA_SUCCESS &&
                       results == expected_results();
  terminal::Terminal::of(stdout).line(correct ? correct_results : wrong_results);
  return correct ? 0 : 1;
}

}  // namespace warpmeter::run::self_test

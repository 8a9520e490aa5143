#include "collector/instrument/restore_kernel.h"

#include <array>

namespace warpmeter::instrument {
namespace {

// blockIdx.y selects the region. sass/write_map.h describes the layout of the marks.
constexpr const char* ptx = R"(
.version 6.4
.target sm_75
.address_size 64

.entry warpmeter_restore(.param .u64 regions) {
  .reg .pred %p;
  .reg .u32 %n, %width, %word, %bit, %byte;
  .reg .u64 %region, %begin, %size, %saved, %marks, %skew, %at, %stride, %place;
  ld.param.u64 %region, [regions];
  mov.u32 %n, %ctaid.y;
  mad.wide.u32 %region, %n, 32, %region;
  ld.global.v2.u64 {%begin, %size}, [%region];
  ld.global.v2.u64 {%saved, %marks}, [%region + 16];
  and.b64 %skew, %begin, 31;
  mov.u32 %width, %ntid.x;
  mov.u32 %n, %nctaid.x;
  mul.wide.u32 %stride, %n, %width;
  mov.u32 %n, %tid.x;
  cvt.u64.u32 %at, %n;
  mov.u32 %n, %ctaid.x;
  mad.wide.u32 %at, %n, %width, %at;
next:
  setp.ge.u64 %p, %at, %size;
  @%p ret;
  add.u64 %place, %at, %skew;
  cvt.u32.u64 %bit, %place;
  and.b32 %bit, %bit, 31;
  shr.u64 %place, %place, 5;
  mad.lo.u64 %place, %place, 4, %marks;
  ld.global.u32 %word, [%place];
  shl.b32 %word, %word, %bit;
  setp.lt.s32 %p, %word, 0;
  add.u64 %place, %saved, %at;
  @%p ld.global.u8 %byte, [%place];
  add.u64 %place, %begin, %at;
  @%p st.global.u8 [%place], %byte;
  add.u64 %at, %at, %stride;
  bra next;
})";

}  // namespace

void RestoreKernel::load(CUcontext context) {
  if (loaded_.contains(context)) return;
  Loaded kernel;
  driver_.check(
      own_activity_.while_loading([&] { return driver_.load_module(&kernel.module, ptx); }),
      "compile the kernel that restores memory");
  const CUresult found =
      driver_.module_function(&kernel.function, kernel.module, std::string(name).c_str());
  if (found != CUDA_SUCCESS) driver_.unload_module(kernel.module);
  driver_.check(found, "load the kernel that restores memory");
  loaded_[context] = kernel;
}

void RestoreKernel::unload_all() {
  for (const auto& [context, kernel] : std::exchange(loaded_, {})) {
    const CurrentContext current(driver_, context);
    driver_.unload_module(kernel.module);
  }
}

void RestoreKernel::launch(const StreamKey& stream, CUdeviceptr regions, unsigned count) const {
  constexpr unsigned blocks = 1024;
  constexpr unsigned threads = 256;
  std::array<void*, 1> arguments{&regions};
  driver_.check(driver_.launch(loaded_.at(stream.context).function, blocks, count, 1, threads, 1, 1,
                               0, stream.handle, arguments.data(), nullptr),
                "restore its memory");
}

}  // namespace warpmeter::instrument

// The two functions that the collector exports. The driver finds the first through
// CUDA_INJECTION64_PATH, and NVTX the second through NVTX_INJECTION64_PATH.

#include "collector/guard.h"
#include "collector/nvtx/hooks.h"
#include "collector/session.h"

using warpmeter::collector::guarded;
using warpmeter::collector::Session;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA chose these names
extern "C" int InitializeInjection() {
  guarded([] {
    if (Session* session = Session::current()) session->start_cuda();
  });
  return 1;
}

extern "C" int InitializeInjectionNvtx2(const void* (*get_export_table)(unsigned)) {
  return warpmeter::collector::install_nvtx_hooks(get_export_table) ? 1 : 0;
}
// NOLINTEND(readability-identifier-naming)

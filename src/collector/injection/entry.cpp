// The only functions that the collector exports. The driver finds InitializeInjection through
// CUDA_INJECTION64_PATH, and NVTX finds the other two through NVTX_INJECTION64_PATH.

#include "collector/guard.h"
#include "collector/injection/sources.h"
#include "collector/nvtx/hooks.h"

namespace collector = warpmeter::collector;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA chose these names
extern "C" int InitializeInjection() {
  collector::guarded([] {
    if (collector::Session* session = collector::current_session()) session->start_cuda();
  });
  return 1;
}

extern "C" int InitializeInjectionNvtx2(const void* (*get_export_table)(unsigned)) {
  return collector::install_nvtx_hooks(get_export_table, collector::current_nvtx_source) ? 1 : 0;
}

extern "C" int InitializeInjectionNvtxExtension(const collector::payload_abi::Module* module) {
  return module != nullptr && collector::install_nvtx_extension_hooks(*module) ? 1 : 0;
}
// NOLINTEND(readability-identifier-naming)

// NVML (libnvidia-ml), loaded at run time. None of these functions reserves the GPU's hardware
// counters.
#pragma once

#include <nvml.h>

#include "nvidia/shared_library.h"

namespace warpmeter::nvidia {

// The constructor throws Error if NVML is not installed. Simple queries have no member here; make
// them by name, with `call`.
struct Nvml {
  SharedLibrary library{"libnvidia-ml.so.1"};

  WARPMETER_BIND(init, nvmlInit);
  WARPMETER_BIND(shut_down, nvmlShutdown);
  WARPMETER_BIND(error_text, nvmlErrorString);
  WARPMETER_BIND(count, nvmlDeviceGetCount);
  WARPMETER_BIND(handle, nvmlDeviceGetHandleByIndex);

  WARPMETER_FIND(create_events, nvmlEventSetCreate);
  WARPMETER_FIND(free_events, nvmlEventSetFree);
  WARPMETER_FIND(watch_events, nvmlDeviceRegisterEvents);
  WARPMETER_FIND(next_event, nvmlEventSetWait);

  WARPMETER_FIND(allocate_sample, nvmlGpmSampleAlloc);
  WARPMETER_FIND(free_sample, nvmlGpmSampleFree);
  WARPMETER_FIND(take_sample, nvmlGpmSampleGet);
  WARPMETER_FIND(compare_samples, nvmlGpmMetricsGet);

  // Calls an NVML function by name. The arguments' types must match its parameters exactly.
  template <class... Arguments>
  nvmlReturn_t call(const char* name, Arguments... arguments) const {
    auto* function = library.find<nvmlReturn_t(Arguments...)>(name);
    return function != nullptr ? function(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }
};

}  // namespace warpmeter::nvidia

#include "collector/subscription.h"

#include <cupti_driver_cbid.h>

#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

// The runtime's pair call the driver's, so watching the driver is enough.
void CUPTIAPI on_call(void* window, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id,
                      const void* data) {
  if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_EXIT) return;
  guarded([&] {
    static_cast<Window*>(window)->set_profiler(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  });
}

}  // namespace

void follow_profiler_calls(const nvidia::Cupti& cupti, Window& window) {
  CUpti_SubscriberHandle subscriber = nullptr;
  cupti.check(cupti.subscribe(&subscriber, on_call, &window), "subscribing to cudaProfilerStart");
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop}) {
    cupti.check(cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id),
                "enabling a callback");
  }
}

}  // namespace warpmeter::collector

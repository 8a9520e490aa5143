#include "collector/instrument/hardware_counters.h"

#include <algorithm>

#include "base/text.h"

namespace warpmeter::instrument {

HardwareCounters::HardwareCounters(const nvidia::Cupti& cupti, CUdevice device,
                                   std::string_view metrics, SerializeKernels serialize_kernels)
    : cupti_(cupti), device_(device), serialize_kernels_(std::move(serialize_kernels)) {
  if (metrics.empty()) return;
  for (const std::string_view name : split(metrics, ',')) metrics_.emplace_back(name);
  if (std::ranges::count(metrics_, nvidia::duration_metric) == 0)
    metrics_.emplace_back(nvidia::duration_metric);
}

void HardwareCounters::require_no_recent_refusal() const {
  if (monotonic_now() < refused_until_) throw Error("{}", refusal_);
}

// A refusal is cached because each request is slow. It expires after a second, because the process
// that holds the counters may release them.
void HardwareCounters::remember_refusal(const std::function<void()>& request) {
  require_no_recent_refusal();
  try {
    request();
  } catch (const Error& error) {
    refusal_ = error.what();
    refused_until_ = monotonic_now() + std::chrono::seconds(1);
    throw;
  }
}

std::size_t HardwareCounters::pass_count(CUcontext context) {
  remember_refusal([&] {
    if (!profiler_) profiler_ = nvidia::RangeProfiler::open(cupti_, context, device_, metrics_);
  });
  return profiler_->pass_count();
}

void HardwareCounters::start(CUcontext context, nvidia::CounterPasses& passes) {
  pass_count(context);
  serialize_kernels_(context, true);
  try {
    remember_refusal([&] { profiler_->start(context, passes); });
  } catch (const Error&) {
    release();
    serialize_kernels_(context, false);
    throw;
  }
}

void HardwareCounters::stop(CUcontext context, nvidia::CounterPasses& passes) {
  try {
    profiler_->stop(passes);
  } catch (const Error&) {
    release();
    serialize_kernels_(context, false);
    throw;
  }
  serialize_kernels_(context, false);
}

void HardwareCounters::release() noexcept {
  if (profiler_) profiler_->release();
}

std::vector<nvidia::CounterValue> HardwareCounters::evaluate(const nvidia::CounterPasses& passes) {
  return profiler_->evaluate(passes);
}

}  // namespace warpmeter::instrument

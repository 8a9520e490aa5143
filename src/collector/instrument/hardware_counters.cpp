#include "collector/instrument/hardware_counters.h"

#include <algorithm>

#include "base/text.h"
#include "collector/instrument/empty_kernel.h"
#include "nvidia/version.h"

namespace warpmeter::instrument {

HardwareCounters::HardwareCounters(const nvidia::Cupti& cupti, const nvidia::LaunchDriver& driver,
                                   OwnActivityFilter& own_activity, const ResultSink& sink,
                                   CUdevice device, std::string_view metrics,
                                   SerializeKernels serialize_kernels)
    : cupti_(cupti),
      driver_(driver),
      own_activity_(own_activity),
      sink_(sink),
      device_(device),
      serialize_kernels_(std::move(serialize_kernels)) {
  if (metrics.empty()) return;
  for (const std::string_view name : split(metrics, ',')) metrics_.emplace_back(name);
  is_duration_requested_ = std::ranges::count(metrics_, nvidia::duration_metric) > 0;
  if (!is_duration_requested_) metrics_.emplace_back(nvidia::duration_metric);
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

// Under driver 580, CUPTI 13.0's automatic ranges work. Those of 12.6 to 12.9 never measure
// anything, and 13.2's do not while anything is traced. So any other pair is tried out.
bool HardwareCounters::can_use_automatic_ranges(CUcontext context) {
  if (cupti_.version() == 13000 && driver_.version() == 13000) return true;
  const auto trial = nvidia::RangeProfiler::open(
      cupti_, context, device_, {std::string(nvidia::duration_metric)}, nvidia::Ranges::automatic);
  const EmptyKernel kernel(driver_, own_activity_);
  nvidia::CounterPasses passes;
  start_pass(*trial, context, passes);
  const CUresult launched = kernel.launch();
  stop_pass(*trial, context, passes);
  trial->release();
  driver_.check(launched, "launch an empty kernel");
  return trial->has_range(passes);
}

void HardwareCounters::open_profiler(CUcontext context) {
  using enum nvidia::Ranges;
  if (!ranges_) ranges_ = can_use_automatic_ranges(context) ? automatic : pushed;
  profiler_ = nvidia::RangeProfiler::open(cupti_, context, device_, metrics_, *ranges_);
  std::vector<std::string> untimed = profiler_->untimed_metrics();
  if (!is_duration_requested_) std::erase(untimed, nvidia::duration_metric);
  if (untimed.empty()) return;
  sink_.report(make_notice(
      cause::cupti_cannot_time,
      sformat("CUPTI {} cannot single out a kernel under this driver, which is for CUDA {}.",
              nvidia::version_text(cupti_.version()), nvidia::version_text(driver_.version()))));
}

std::size_t HardwareCounters::pass_count(CUcontext context) {
  remember_refusal([&] {
    if (!profiler_) open_profiler(context);
  });
  return profiler_->pass_count();
}

void HardwareCounters::start_pass(nvidia::RangeProfiler& profiler, CUcontext context,
                                  nvidia::CounterPasses& passes) {
  serialize_kernels_(context, true);
  try {
    profiler.start(context, passes);
  } catch (const Error&) {
    profiler.release();
    serialize_kernels_(context, false);
    throw;
  }
}

void HardwareCounters::stop_pass(nvidia::RangeProfiler& profiler, CUcontext context,
                                 nvidia::CounterPasses& passes) {
  try {
    profiler.stop(passes);
  } catch (const Error&) {
    profiler.release();
    serialize_kernels_(context, false);
    throw;
  }
  serialize_kernels_(context, false);
}

void HardwareCounters::start(CUcontext context, nvidia::CounterPasses& passes) {
  pass_count(context);
  remember_refusal([&] { start_pass(*profiler_, context, passes); });
}

void HardwareCounters::stop(CUcontext context, nvidia::CounterPasses& passes) {
  stop_pass(*profiler_, context, passes);
}

void HardwareCounters::release() noexcept {
  if (profiler_) profiler_->release();
}

std::vector<nvidia::CounterValue> HardwareCounters::evaluate(const nvidia::CounterPasses& passes) {
  return profiler_->evaluate(passes);
}

}  // namespace warpmeter::instrument

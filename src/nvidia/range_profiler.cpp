#if WARPMETER_COUNTERS

#include "nvidia/range_profiler.h"

#include <cupti_range_profiler.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "nvidia/metric_set.h"

namespace warpmeter::nvidia {
namespace {

struct RangeApi {
  SharedLibrary library;

  WARPMETER_BIND(supports, cuptiProfilerDeviceSupported);
  WARPMETER_BIND(availability, cuptiProfilerGetCounterAvailability);
  WARPMETER_BIND(enable, cuptiRangeProfilerEnable);
  WARPMETER_BIND(disable, cuptiRangeProfilerDisable);
  WARPMETER_BIND(data_size, cuptiRangeProfilerGetCounterDataSize);
  WARPMETER_BIND(clear_data, cuptiRangeProfilerCounterDataImageInitialize);
  WARPMETER_BIND(configure, cuptiRangeProfilerSetConfig);
  WARPMETER_BIND(start, cuptiRangeProfilerStart);
  WARPMETER_BIND(push, cuptiRangeProfilerPushRange);
  WARPMETER_BIND(pop, cuptiRangeProfilerPopRange);
  WARPMETER_BIND(stop, cuptiRangeProfilerStop);
  WARPMETER_BIND(decode, cuptiRangeProfilerDecodeData);
  WARPMETER_BIND(data_info, cuptiRangeProfilerGetCounterDataInfo);
};

// The names under which CUPTI may know a metric. It needs a roll-up suffix that says how the GPU's
// units are combined, and some chips call dram__bytes_read dram__bytes_op_read.
std::vector<std::string> candidate_names(const std::string& metric) {
  std::vector<std::string> names;
  for (const char* suffix : {"", ".sum", ".pct", ".avg.pct_of_peak_sustained_elapsed"})
    names.push_back(metric + suffix);
  const std::size_t direction = std::min(metric.find("_read"), metric.find("_write"));
  if (metric.starts_with("dram__") && direction != std::string::npos)
    names.push_back(std::string(metric).insert(direction, "_op"));
  return names;
}

// Suggests a correction: the closest base metric, with the same suffix. If the base metric is
// valid, the suffix is wrong, so the suggestion is the base alone, for which `candidate_names`
// finds a suffix.
std::string nearest_metric(const std::string& name, const std::vector<std::string>& known) {
  std::string base = name.substr(0, name.find('.'));
  if (known.empty() || std::ranges::count(known, base) > 0) return base;
  return std::ranges::min(known, {},
                          [&](const auto& other) { return edit_distance(base, other); }) +
         name.substr(base.size());
}

// Whether idle time in the range would change the metric's value. An SM is active only while it has
// warps. Other units may be active whenever the GPU is.
bool depends_on_elapsed_time(std::string_view metric) {
  const auto has = [&](std::string_view part) { return contains(metric, part); };
  const bool is_in_sm = metric.starts_with("sm__") || metric.starts_with("smsp__");
  return std::ranges::any_of(std::array{"elapsed", "per_second", "__time_", "_region", "_frame"},
                             has) ||
         (!is_in_sm && (has("active") || has("cycles")));
}

class CuptiRangeProfiler : public RangeProfiler {
 public:
  CuptiRangeProfiler(const Cupti& cupti, CUcontext context, CUdevice device,
                     const std::vector<std::string>& metrics, Ranges ranges)
      : cupti_(cupti),
        ranges_(ranges),
        api_{initialize_profiler_api(cupti)},
        metrics_(cupti, CUPTI_PROFILER_TYPE_RANGE_PROFILER, device,
                 query_availability(context, device)) {
    std::vector<std::string> names;
    for (const std::string& metric : metrics) {
      const std::vector<std::string> candidates = candidate_names(metric);
      const auto known = std::ranges::find_if(
          candidates, [&](const std::string& name) { return metrics_.passes_for({name}) > 0; });
      requested_.push_back({metric, known == candidates.end() ? "" : metrics_.unit_of(*known)});
      if (known == candidates.end()) continue;
      if (ranges == Ranges::pushed && depends_on_elapsed_time(*known)) {
        untimed_.push_back(metric);
        continue;
      }
      supported_.push_back(requested_.size() - 1);
      names.push_back(*known);
    }
    if (names.empty() && ranges == Ranges::pushed)
      throw Error("this CUPTI cannot time a kernel under this driver");
    pass_count_ = metrics_.passes_for(names);
    metrics_.select_metrics(std::move(names));
  }

  [[nodiscard]] std::size_t pass_count() const override { return pass_count_; }

  [[nodiscard]] std::vector<std::string> untimed_metrics() const override { return untimed_; }

  void start(CUcontext context, CounterPasses& passes) override {
    if (!session_) session_ = open_session(context, passes);
    call(api_.start,
         WARPMETER_PARAMETERS(RangeProfiler_Start, .pRangeProfilerObject = session_.get()));
    if (ranges_ == Ranges::automatic) return;
    call(api_.push,
         WARPMETER_PARAMETERS(RangeProfiler_PushRange, .pRangeProfilerObject = session_.get(),
                              .pRangeName = "launch"));
  }

  void stop(CounterPasses& passes) override {
    if (ranges_ == Ranges::pushed) {
      call(api_.pop,
           WARPMETER_PARAMETERS(RangeProfiler_PopRange, .pRangeProfilerObject = session_.get()));
    }
    const auto stopped =
        call(api_.stop,
             WARPMETER_PARAMETERS(RangeProfiler_Stop, .pRangeProfilerObject = session_.get()));
    call(api_.decode,
         WARPMETER_PARAMETERS(RangeProfiler_DecodeData, .pRangeProfilerObject = session_.get()));
    passes.complete = stopped.isAllPassSubmitted != 0;
    if (!passes.complete && stopped.passIndex <= passes.next)
      throw Error("CUPTI did not measure the kernel");
    passes.next = stopped.passIndex;
    passes.nesting_level = static_cast<std::uint16_t>(stopped.targetNestingLevel);
  }

  void release() noexcept override { session_.reset(); }

  bool has_range(const CounterPasses& passes) override {
    const auto info =
        call(api_.data_info, WARPMETER_PARAMETERS(RangeProfiler_GetCounterDataInfo,
                                                  .pCounterDataImage = passes.data.data(),
                                                  .counterDataImageSize = passes.data.size()));
    return info.numTotalRanges == 1;
  }

  std::vector<CounterValue> evaluate(const CounterPasses& passes) override {
    if (!has_range(passes)) throw Error("CUPTI did not measure the kernel");
    std::vector<CounterValue> values = requested_;
    for (auto index = supported_.begin(); const double number : metrics_.evaluate(passes.data, 0)) {
      if (std::isfinite(number)) values[*index].value = number;
      ++index;
    }
    return values;
  }

  [[nodiscard]] std::map<std::string, std::string> unknown_metrics() const override {
    std::map<std::string, std::string> unknown;
    for (std::size_t index = 0; index < requested_.size(); ++index) {
      if (std::ranges::count(supported_, index) == 0)
        unknown[requested_[index].name] =
            nearest_metric(requested_[index].name, metrics_.base_metrics());
    }
    return unknown;
  }

 private:
  using Session = std::shared_ptr<CUpti_RangeProfiler_Object>;  // holds the hardware counters

  template <class Parameters>
  Parameters call(CUptiResult (*function)(Parameters*), Parameters parameters) {
    return call_profiler(cupti_, function, parameters);
  }

  Session open_session(CUcontext context, CounterPasses& passes) {
    Session session(call(api_.enable, WARPMETER_PARAMETERS(RangeProfiler_Enable, .ctx = context))
                        .pRangeProfilerObject,
                    [disable = api_.disable](CUpti_RangeProfiler_Object* object) {
                      auto parameters = WARPMETER_PARAMETERS(RangeProfiler_Disable,
                                                             .pRangeProfilerObject = object);
                      try_profiler(disable, parameters);
                    });
    if (passes.data.empty()) passes.data = empty_counter_data(session);
    const auto config = metrics_.config();
    call(api_.configure,
         WARPMETER_PARAMETERS(
             RangeProfiler_SetConfig, .pRangeProfilerObject = session.get(),
             .configSize = config.size(), .pConfig = config.data(),
             .counterDataImageSize = passes.data.size(), .pCounterDataImage = passes.data.data(),
             .range = ranges_ == Ranges::pushed ? CUPTI_UserRange : CUPTI_AutoRange,
             .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
             .minNestingLevel = 1, .passIndex = passes.next,
             .targetNestingLevel = passes.nesting_level));
    return session;
  }

  std::vector<std::uint8_t> empty_counter_data(const Session& session) {
    const auto names = metrics_.names();
    std::vector<std::uint8_t> data(
        call(api_.data_size,
             WARPMETER_PARAMETERS(RangeProfiler_GetCounterDataSize,
                                  .pRangeProfilerObject = session.get(),
                                  .pMetricNames = names.data(), .numMetrics = names.size(),
                                  .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1))
            .counterDataSize);
    call(api_.clear_data,
         WARPMETER_PARAMETERS(RangeProfiler_CounterDataImage_Initialize,
                              .pRangeProfilerObject = session.get(), .counterDataSize = data.size(),
                              .pCounterData = data.data()));
    return data;
  }

  std::vector<std::uint8_t> query_availability(CUcontext context, CUdevice device) {
    if (call(api_.supports, WARPMETER_PARAMETERS(Profiler_DeviceSupported, .cuDevice = device))
            .isSupported != CUPTI_PROFILER_CONFIGURATION_SUPPORTED) {
      throw Error("CUPTI does not support hardware counters on this GPU as configured");
    }
    auto parameters = call(api_.availability,
                           WARPMETER_PARAMETERS(Profiler_GetCounterAvailability, .ctx = context));
    std::vector<std::uint8_t> image(parameters.counterAvailabilityImageSize);
    parameters.pCounterAvailabilityImage = image.data();
    call(api_.availability, parameters);
    return image;
  }

  const Cupti cupti_;
  const Ranges ranges_;
  const RangeApi api_;
  MetricSet metrics_;
  std::vector<CounterValue> requested_;  // each requested metric, without a value
  std::vector<std::size_t> supported_;   // the indices of those that the GPU has
  std::vector<std::string> untimed_;
  std::size_t pass_count_ = 0;
  Session session_;
};

}  // namespace

std::unique_ptr<RangeProfiler> RangeProfiler::open(const Cupti& cupti, CUcontext context,
                                                   CUdevice device,
                                                   const std::vector<std::string>& metrics,
                                                   Ranges ranges) {
  return std::make_unique<CuptiRangeProfiler>(cupti, context, device, metrics, ranges);
}

}  // namespace warpmeter::nvidia

#endif

#if WARPMETER_COUNTERS

#include "nvidia/metric_set.h"

#include "base/text.h"
#include "nvidia/range_profiler.h"
#include "nvidia/version.h"

namespace warpmeter::nvidia {
namespace {

constexpr int oldest_with_profiler_api = 12060;

std::vector<const char*> c_strings_of(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

SharedLibrary initialize_profiler_api(const Cupti& cupti) {
  if (cupti.version() < oldest_with_profiler_api) {
    throw Error("{} CUPTI 12.6 or later, and this is {}", too_old_prefix,
                version_text(cupti.version()));
  }
  const SharedLibrary& library = cupti.library;
  WARPMETER_BIND(initialise, cuptiProfilerInitialize);
  call_profiler(cupti, initialise, WARPMETER_PARAMETERS(Profiler_Initialize));
  return library;
}

MetricSet::MetricSet(const Cupti& cupti, CUpti_ProfilerType type, CUdevice device,
                     std::vector<std::uint8_t> availability_image)
    : cupti_(cupti),
      api_{cupti.library},
      type_(type),
      availability_image_(std::move(availability_image)),
      chip_(call_profiler(cupti, api_.chip_name,
                          WARPMETER_PARAMETERS(Device_GetChipName,
                                               .deviceIndex = static_cast<std::size_t>(device)))
                .pChipName),
      host_(open()) {}

MetricSet::Host MetricSet::open() const {
  const auto opened = call_profiler(
      cupti_, api_.open,
      WARPMETER_PARAMETERS(Profiler_Host_Initialize, .profilerType = type_, .pChipName = chip_,
                           .pCounterAvailabilityImage = availability_image_.data()));
  return {opened.pHostObject, [close = api_.close](CUpti_Profiler_Host_Object* host) {
            auto parameters = WARPMETER_PARAMETERS(Profiler_Host_Deinitialize, .pHostObject = host);
            try_profiler(close, parameters);
          }};
}

// Metrics share passes only if they are added in one call.
std::vector<std::uint8_t> MetricSet::configure(const Host& host,
                                               std::span<const char*> names) const {
  call_profiler(cupti_, api_.add_metrics,
                WARPMETER_PARAMETERS(Profiler_Host_ConfigAddMetrics, .pHostObject = host.get(),
                                     .ppMetricNames = names.data(), .numMetrics = names.size()));
  std::vector<std::uint8_t> config(
      call_profiler(
          cupti_, api_.config_size,
          WARPMETER_PARAMETERS(Profiler_Host_GetConfigImageSize, .pHostObject = host.get()))
          .configImageSize);
  call_profiler(
      cupti_, api_.config,
      WARPMETER_PARAMETERS(Profiler_Host_GetConfigImage, .pHostObject = host.get(),
                           .configImageSize = config.size(), .pConfigImage = config.data()));
  return config;
}

// After a host object has rejected one metric it rejects all others, so this uses a fresh one.
std::size_t MetricSet::passes_for(const std::vector<std::string>& names) const {
  try {
    std::vector<const char*> pointers = c_strings_of(names);
    std::vector<std::uint8_t> config = configure(open(), pointers);
    const auto parameters =
        WARPMETER_PARAMETERS(Profiler_Host_GetNumOfPasses, .configImageSize = config.size(),
                             .pConfigImage = config.data());
    return std::max<std::size_t>(call_profiler(cupti_, api_.passes, parameters).numOfPasses, 1);
  } catch (const Error&) {
    return 0;
  }
}

std::vector<std::string> MetricSet::base_metrics() const {
  std::vector<std::string> names;
  for (const auto type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto found =
        call_profiler(cupti_, api_.base_metrics,
                      WARPMETER_PARAMETERS(Profiler_Host_GetBaseMetrics, .pHostObject = host_.get(),
                                           .metricType = type));
    names.insert(names.end(), found.ppMetricNames, found.ppMetricNames + found.numMetrics);
  }
  return names;
}

std::string MetricSet::unit_of(const std::string& name) const {
  if (contains(name, ".pct")) return "%";
  auto properties = WARPMETER_PARAMETERS(Profiler_Host_GetMetricProperties,
                                         .pHostObject = host_.get(), .pMetricName = name.c_str());
  return try_profiler(api_.properties, properties) == CUPTI_SUCCESS &&
                 properties.pDimUnit != nullptr
             ? properties.pDimUnit
             : "";
}

void MetricSet::select_metrics(std::vector<std::string> names) {
  names_ = std::move(names);
  pointers_ = c_strings_of(names_);
  config_ = configure(host_, pointers_);
}

std::vector<double> MetricSet::evaluate(std::span<const std::uint8_t> data, std::size_t index) {
  std::vector<double> values(names_.size());
  call_profiler(
      cupti_, api_.evaluate,
      WARPMETER_PARAMETERS(Profiler_Host_EvaluateToGpuValues, .pHostObject = host_.get(),
                           .pCounterDataImage = data.data(), .counterDataImageSize = data.size(),
                           .rangeIndex = index, .ppMetricNames = pointers_.data(),
                           .numMetrics = pointers_.size(), .pMetricValues = values.data()));
  return values;
}

}  // namespace warpmeter::nvidia

#endif

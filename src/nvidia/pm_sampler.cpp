#if WARPMETER_COUNTERS

#include "nvidia/pm_sampler.h"

#include <cupti_pmsampling.h>

#include <cmath>

#include "base/text.h"
#include "nvidia/metric_set.h"

namespace warpmeter::nvidia {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{256} << 20U;
constexpr std::uint32_t batch_size = 4096;

struct SamplingApi {
  SharedLibrary library;

  WARPMETER_BIND(availability, cuptiPmSamplingGetCounterAvailability);
  WARPMETER_BIND(enable, cuptiPmSamplingEnable);
  WARPMETER_BIND(disable, cuptiPmSamplingDisable);
  WARPMETER_BIND(configure, cuptiPmSamplingSetConfig);
  WARPMETER_BIND(data_size, cuptiPmSamplingGetCounterDataSize);
  WARPMETER_BIND(clear_data, cuptiPmSamplingCounterDataImageInitialize);
  WARPMETER_BIND(start, cuptiPmSamplingStart);
  WARPMETER_BIND(stop, cuptiPmSamplingStop);
  WARPMETER_BIND(decode, cuptiPmSamplingDecodeData);
  WARPMETER_BIND(data_info, cuptiPmSamplingGetCounterDataInfo);
  WARPMETER_BIND(sample_info, cuptiPmSamplingCounterDataGetSampleInfo);
};

class CuptiPmSampler : public PmSampler {
 public:
  CuptiPmSampler(const Cupti& cupti, CUdevice device, std::span<const MetricAlternatives> requests,
                 Duration period)
      : cupti_(cupti),
        api_{initialize_profiler_api(cupti)},
        metrics_(cupti, CUPTI_PROFILER_TYPE_PM_SAMPLING, device, query_availability(device)) {
    select_metrics(requests);
    session_.reset(
        call(api_.enable, WARPMETER_PARAMETERS(PmSampling_Enable,
                                               .deviceIndex = static_cast<std::size_t>(device)))
            .pPmSamplingObject,
        [disable = api_.disable](CUpti_PmSampling_Object* object) {
          auto parameters = WARPMETER_PARAMETERS(PmSampling_Disable, .pPmSamplingObject = object);
          try_profiler(disable, parameters);
        });
    configure(period);
    const auto names = metrics_.names();
    data_.resize(
        call(api_.data_size,
             WARPMETER_PARAMETERS(PmSampling_GetCounterDataSize,
                                  .pPmSamplingObject = session_.get(), .pMetricNames = names.data(),
                                  .numMetrics = names.size(), .maxSamples = batch_size))
            .counterDataSize);
    call(api_.start, WARPMETER_PARAMETERS(PmSampling_Start, .pPmSamplingObject = session_.get()));
  }

  [[nodiscard]] bool is_sampled(std::size_t request) const override {
    return !terms_.at(request).empty();
  }

  bool collect(const SampleCallback& on_sample, bool last) override {
    if (last)
      call(api_.stop, WARPMETER_PARAMETERS(PmSampling_Stop, .pPmSamplingObject = session_.get()));
    std::uint64_t timestamp = 0;
    cupti_.get_timestamp(&timestamp);
    const MonotonicTime cupti_epoch = monotonic_now() - Duration{timestamp};
    bool lossless = true;
    for (bool more = true; more;) {
      call(api_.clear_data,
           WARPMETER_PARAMETERS(PmSampling_CounterDataImage_Initialize,
                                .pPmSamplingObject = session_.get(),
                                .counterDataSize = data_.size(), .pCounterData = data_.data()));
      const auto decoded =
          call(api_.decode,
               WARPMETER_PARAMETERS(PmSampling_DecodeData, .pPmSamplingObject = session_.get(),
                                    .pCounterDataImage = data_.data(),
                                    .counterDataImageSize = data_.size()));
      lossless &= decoded.overflow == 0;
      more = last &&
             decoded.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
      const auto info =
          call(api_.data_info, WARPMETER_PARAMETERS(PmSampling_GetCounterDataInfo,
                                                    .pCounterDataImage = data_.data(),
                                                    .counterDataImageSize = data_.size()));
      for (std::size_t index = 0; index < info.numCompletedSamples; ++index)
        deliver_sample(index, cupti_epoch, on_sample);
    }
    return lossless;
  }

 private:
  template <class Parameters>
  Parameters call(CUptiResult (*function)(Parameters*), Parameters parameters) {
    return call_profiler(cupti_, function, parameters);
  }

  std::vector<std::uint8_t> query_availability(CUdevice device) {
    auto parameters = call(api_.availability,
                           WARPMETER_PARAMETERS(PmSampling_GetCounterAvailability,
                                                .deviceIndex = static_cast<std::size_t>(device)));
    std::vector<std::uint8_t> image(parameters.counterAvailabilityImageSize);
    parameters.pCounterAvailabilityImage = image.data();
    call(api_.availability, parameters);
    return image;
  }

  void select_metrics(std::span<const MetricAlternatives> requests) {
    std::vector<std::string> selected;
    for (const MetricAlternatives request : requests) {
      std::vector<std::size_t>& terms = terms_.emplace_back();
      for (const std::string_view alternative : split(request, ' ')) {
        std::vector<std::string> candidate = selected;
        for (const std::string_view name : split(alternative, '+')) candidate.emplace_back(name);
        if (alternative.empty() || metrics_.passes_for(candidate) != 1) continue;
        for (std::size_t index = selected.size(); index < candidate.size(); ++index)
          terms.push_back(index);
        selected = std::move(candidate);
        break;
      }
    }
    if (selected.empty()) throw Error("CUPTI cannot sample this GPU's hardware counters");
    metrics_.select_metrics(std::move(selected));
  }

  // Turing and the A100 cannot trigger on a time interval, only on cycles of a clock that runs at
  // about 1 GHz. The period in nanoseconds then serves as the number of cycles.
  void configure(Duration period) {
    auto parameters = WARPMETER_PARAMETERS(
        PmSampling_SetConfig, .pPmSamplingObject = session_.get(),
        .configSize = metrics_.config().size(), .pConfig = metrics_.config().data(),
        .hardwareBufferSize = buffer_bytes,
        .samplingInterval = static_cast<std::uint64_t>(period.count()),
        .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (try_profiler(api_.configure, parameters) == CUPTI_SUCCESS) return;
    parameters.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
    call(api_.configure, parameters);
  }

  void deliver_sample(std::size_t index, MonotonicTime cupti_epoch,
                      const SampleCallback& on_sample) {
    const auto sample = call(
        api_.sample_info,
        WARPMETER_PARAMETERS(PmSampling_CounterData_GetSampleInfo,
                             .pPmSamplingObject = session_.get(), .pCounterDataImage = data_.data(),
                             .counterDataImageSize = data_.size(), .sampleIndex = index));
    const std::vector<double> values = metrics_.evaluate(data_, index);
    for (std::size_t request = 0; request < terms_.size(); ++request) {
      double sum = 0;
      for (const std::size_t term : terms_[request]) sum += values[term];
      if (is_sampled(request) && std::isfinite(sum))
        on_sample(request, cupti_epoch + Duration{sample.startTimestamp}, sum);
    }
  }

  const Cupti cupti_;
  const SamplingApi api_;
  MetricSet metrics_;
  // For each request, the indices of the selected metrics whose sum is its value.
  std::vector<std::vector<std::size_t>> terms_;
  std::vector<std::uint8_t> data_;
  std::shared_ptr<CUpti_PmSampling_Object> session_;
};

}  // namespace

std::unique_ptr<PmSampler> PmSampler::open(const Cupti& cupti, CUdevice device,
                                           std::span<const MetricAlternatives> requests,
                                           Duration period) {
  return std::make_unique<CuptiPmSampler>(cupti, device, requests, period);
}

}  // namespace warpmeter::nvidia

#endif

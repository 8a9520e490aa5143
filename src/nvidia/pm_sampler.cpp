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
  CuptiPmSampler(const Cupti& cupti, CUdevice device, std::span<const MetricChoice> wishes,
                 Duration period)
      : cupti_(cupti),
        api_{start_profilers(cupti)},
        metrics_(cupti, CUPTI_PROFILER_TYPE_PM_SAMPLING, device, available(device)) {
    choose(wishes);
    session_.reset(
        call(api_.enable, WARPMETER_PARAMETERS(PmSampling_Enable,
                                               .deviceIndex = static_cast<std::size_t>(device)))
            .pPmSamplingObject,
        [disable = api_.disable](CUpti_PmSampling_Object* ending) {
          auto parameters = WARPMETER_PARAMETERS(PmSampling_Disable, .pPmSamplingObject = ending);
          disable(&parameters);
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

  [[nodiscard]] bool grants(std::size_t wish) const override { return !terms_.at(wish).empty(); }

  bool collect(const Take& take, bool last) override {
    if (last)
      call(api_.stop, WARPMETER_PARAMETERS(PmSampling_Stop, .pPmSamplingObject = session_.get()));
    std::uint64_t stamp = 0;
    cupti_.get_timestamp(&stamp);
    const MonotonicTime cupti_epoch = monotonic_now() - Duration{stamp};
    bool whole = true;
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
      whole &= decoded.overflow == 0;
      more = last &&
             decoded.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
      const auto about =
          call(api_.data_info, WARPMETER_PARAMETERS(PmSampling_GetCounterDataInfo,
                                                    .pCounterDataImage = data_.data(),
                                                    .counterDataImageSize = data_.size()));
      for (std::size_t index = 0; index < about.numCompletedSamples; ++index)
        pass_on(index, cupti_epoch, take);
    }
    return whole;
  }

 private:
  template <class Parameters>
  Parameters call(CUptiResult (*function)(Parameters*), Parameters parameters) {
    return call_profiler(cupti_, function, parameters);
  }

  std::vector<std::uint8_t> available(CUdevice device) {
    auto asked = call(api_.availability,
                      WARPMETER_PARAMETERS(PmSampling_GetCounterAvailability,
                                           .deviceIndex = static_cast<std::size_t>(device)));
    std::vector<std::uint8_t> image(asked.counterAvailabilityImageSize);
    asked.pCounterAvailabilityImage = image.data();
    call(api_.availability, asked);
    return image;
  }

  void choose(std::span<const MetricChoice> wishes) {
    std::vector<std::string> chosen;
    for (const MetricChoice wish : wishes) {
      std::vector<std::size_t>& terms = terms_.emplace_back();
      for (const std::string_view way : split(wish, ' ')) {
        std::vector<std::string> tried = chosen;
        for (const std::string_view name : split(way, '+')) tried.emplace_back(name);
        if (way.empty() || metrics_.passes_for(tried) != 1) continue;
        for (std::size_t at = chosen.size(); at < tried.size(); ++at) terms.push_back(at);
        chosen = std::move(tried);
        break;
      }
    }
    if (chosen.empty()) throw Error("CUPTI cannot sample this GPU's counters");
    metrics_.choose(std::move(chosen));
  }

  // Turing and the A100 can only count cycles of a clock that runs at about 1 GHz.
  void configure(Duration period) {
    auto wanted = WARPMETER_PARAMETERS(
        PmSampling_SetConfig, .pPmSamplingObject = session_.get(),
        .configSize = metrics_.config().size(), .pConfig = metrics_.config().data(),
        .hardwareBufferSize = buffer_bytes,
        .samplingInterval = static_cast<std::uint64_t>(period.count()),
        .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (api_.configure(&wanted) == CUPTI_SUCCESS) return;
    wanted.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
    call(api_.configure, wanted);
  }

  void pass_on(std::size_t index, MonotonicTime cupti_epoch, const Take& take) {
    const auto sample = call(
        api_.sample_info,
        WARPMETER_PARAMETERS(PmSampling_CounterData_GetSampleInfo,
                             .pPmSamplingObject = session_.get(), .pCounterDataImage = data_.data(),
                             .counterDataImageSize = data_.size(), .sampleIndex = index));
    const std::vector<double> values = metrics_.evaluate(data_, index);
    for (std::size_t wish = 0; wish < terms_.size(); ++wish) {
      double sum = 0;
      for (const std::size_t term : terms_[wish]) sum += values[term];
      if (grants(wish) && std::isfinite(sum))
        take(wish, cupti_epoch + Duration{sample.startTimestamp}, sum);
    }
  }

  const Cupti cupti_;
  const SamplingApi api_;
  MetricSet metrics_;
  std::vector<std::vector<std::size_t>> terms_;  // for each wish, the metrics that add up to it
  std::vector<std::uint8_t> data_;
  std::shared_ptr<CUpti_PmSampling_Object> session_;
};

}  // namespace

std::unique_ptr<PmSampler> PmSampler::open(const Cupti& cupti, CUdevice device,
                                           std::span<const MetricChoice> wishes, Duration period) {
  return std::make_unique<CuptiPmSampler>(cupti, device, wishes, period);
}

}  // namespace warpmeter::nvidia

#endif

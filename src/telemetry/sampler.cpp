#include "telemetry/sampler.h"

#include <algorithm>
#include <cmath>

#include "model/gpu_metrics.h"
#include "nvidia/cupti_search.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::telemetry {

using namespace std::chrono_literals;

struct SampledMetric {
  // The metric's name in one source, and the factor that converts it to `unit`.
  struct SourceField {
    std::string_view name;  // for NVML, space-separated alternatives in order of preference
    double scale = 1;
  };

  std::string_view name;
  std::string_view unit;
  std::string_view pm;  // space-separated alternatives, in the syntax that PmSampler takes
  SourceField gpm;
  SourceField dcgm;
  SourceField nvml;
  Duration nvml_resolution = NvmlNode::activity_period;
  std::string_view last_resort = metric_source::nothing;  // if none of those has it
};

namespace {

constexpr double mebi = 1 << 20;
constexpr Duration scrape_period = 1s;
// How old GPM's latest refresh is when it is read. On an H100 that varies from 20 to 120 ms.
constexpr Duration gpm_lag = 70ms;

using metric_source::modelled;
using metric_source::trace;

#define WARPMETER_PCT ".avg.pct_of_peak_sustained_elapsed"
// clang-format off
constexpr auto sampled_metrics = std::to_array<SampledMetric>({
    {gpu_metric::sm_active, "%", "sm__cycles_active" WARPMETER_PCT,
     {"activity.sm"}, {"DCGM_FI_PROF_SM_ACTIVE", 100}, {}, {}, modelled},
    {gpu_metric::tensor, "%",
     "sm__pipe_tensor_cycles_active_realtime" WARPMETER_PCT
     " sm__pipe_tensor_cycles_active" WARPMETER_PCT,
     {"activity.tensor"}, {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 100}, {}, {}, modelled},
    {gpu_metric::dram, "%",
     "dram__read_throughput" WARPMETER_PCT "+dram__write_throughput" WARPMETER_PCT,
     {"activity.dram"}, {"DCGM_FI_PROF_DRAM_ACTIVE", 100}, {}, {}, modelled},
    {gpu_metric::occupancy, "%",
     "sm__warps_active_realtime" WARPMETER_PCT " tpc__warps_active_realtime" WARPMETER_PCT,
     {"activity.occupancy"}, {"DCGM_FI_PROF_SM_OCCUPANCY", 100}, {}, {}, modelled},
    {gpu_metric::busy, "%", "gr__cycles_active" WARPMETER_PCT,
     {"activity.engine"}, {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 100}, {"utilization.gpu"}, 1s, trace},
    {gpu_metric::pcie_in, "B/s", "pcie__read_bytes.sum.per_second",
     {"activity.pcie_rx", mebi}, {"DCGM_FI_PROF_PCIE_RX_BYTES"}, {"pcie.rx", 1024}, 100ms, trace},
    {gpu_metric::pcie_out, "B/s", "pcie__write_bytes.sum.per_second",
     {"activity.pcie_tx", mebi}, {"DCGM_FI_PROF_PCIE_TX_BYTES"}, {"pcie.tx", 1024}, 100ms, trace},
    {"NVLink RX", "B/s", "nvlrx__bytes.sum.per_second",
     {"activity.nvlink_rx", mebi}, {"DCGM_FI_PROF_NVLINK_RX_BYTES"}},
    {"NVLink TX", "B/s", "nvltx__bytes.sum.per_second",
     {"activity.nvlink_tx", mebi}, {"DCGM_FI_PROF_NVLINK_TX_BYTES"}},
    {gpu_metric::clock, "Hz", "gpc__cycles_elapsed.avg.per_second",
     {}, {"DCGM_FI_DEV_SM_CLOCK", 1e6}, {"clocks.sm", 1e6}},
    {"Memory Clock", "Hz", "", {}, {"DCGM_FI_DEV_MEM_CLOCK", 1e6}, {"clocks.mem", 1e6}},
    {"Power", "W", "", {}, {"DCGM_FI_DEV_POWER_USAGE"}, {"power.draw.instant power.draw"}},
    {"Temperature", "C", "", {}, {"DCGM_FI_DEV_GPU_TEMP"}, {"temperature.gpu"}},
    {"Memory Used", "B", "", {}, {"DCGM_FI_DEV_FB_USED", mebi}, {"memory.used", mebi}},
    {"Power Throttle", "%", "", {}, {}, {"clocks_event_reasons.sw_power_cap", 100}},
    {"Thermal Throttle", "%", "", {}, {}, {"clocks_event_reasons.sw_thermal_slowdown", 100}},
    {"Hardware Slowdown", "%", "", {}, {}, {"clocks_event_reasons.hw_slowdown", 100}},
});
// clang-format on

// Rounds to three or four significant digits, so that a steady value repeats and is not rewritten.
double rounded(double value, std::string_view unit) {
  if (unit == "%") return std::round(10 * value) / 10;
  if (value <= 0) return 0;
  const double step = std::pow(10, std::floor(std::log10(value)) - (unit == "B/s" ? 2 : 3));
  return std::round(value / step) * step;
}

std::optional<Gpu> find_gpu(const NvmlNode& node, std::string_view uuid) {
  for (const Gpu& gpu : node.gpus()) {
    if (gpu.uuid.ends_with(uuid)) return gpu;
    for (const Gpu& instance : node.instances_of(gpu)) {
      if (instance.own_uuid().ends_with(uuid)) return instance;
    }
  }
  return std::nullopt;
}

}  // namespace

Sampler::Sampler(SamplerOptions options, Write write)
    : options_(std::move(options)), write_(std::move(write)) {
  std::optional<nvidia::Cupti> cupti;
  try {
    const nvidia::LaunchDriver driver;
    for (const auto& gpu : driver.gpus())
      targets_.push_back({static_cast<std::uint32_t>(targets_.size()), gpu.uuid});
    std::erase_if(targets_, [&](const Target& target) {
      return options_.only_gpu.value_or(target.ordinal) != target.ordinal;
    });
    if (options_.use_pm_sampling) {
      int newest = 0;  // Only the newer architectures have PM sampling.
      for (const Target& target : targets_)
        newest = std::max(newest, driver.sm_of(static_cast<CUdevice>(target.ordinal)));
      if (const auto found = nvidia::load_cupti(options_.cupti, driver.version(), newest))
        cupti.emplace(*found);
      if (!cupti)
        write_(make_notice(
            cause::no_pm_sampling,
            "GPU metrics: no CUPTI was found outside the program; pass its path to --cupti."));
    }
    node_.emplace();
  } catch (const Error& error) {
    write_(make_notice(cause::sampling_failed, sformat("{}.", error.what())));
  }
  if (!options_.dcgm.empty()) scraper_.emplace(options_.dcgm);
  scrape();
  for (Target& target : targets_) {
    if (cupti) start_pm_sampling(target, *cupti);
    if (node_) target.gpu = find_gpu(*node_, target.uuid);
    if (target.gpu) node_->measure_activity(*target.gpu);
    target.activity_since = monotonic_now();
    for (const SampledMetric& metric : sampled_metrics) target.tracks.push_back({&metric});
    choose_sources(target);
  }
}

bool Sampler::holds_counters() const {
  return std::ranges::any_of(targets_,
                             [](const Target& target) { return target.pm_sampler != nullptr; });
}

// The details of no-pm-sampling notices are printed after the words "No hardware counters for".
void Sampler::start_pm_sampling(Target& target, const nvidia::Cupti& cupti) {
  std::array<nvidia::PmSampler::MetricAlternatives, sampled_metrics.size()> requested;
  std::ranges::transform(sampled_metrics, requested.begin(), &SampledMetric::pm);
  try {
    target.pm_sampler = nvidia::PmSampler::open(cupti, static_cast<CUdevice>(target.ordinal),
                                                requested, options_.period);
  } catch (const Error& error) {
    write_(make_notice(cause::no_pm_sampling,
                       sformat("the metrics of GPU {}: {}.", target.ordinal, error.what())));
  }
}

void Sampler::collect_pm_samples(Target& target, bool last) {
  try {
    const auto take = [&](std::size_t index, MonotonicTime time, double value) {
      add(target.tracks[index], time, value);
    };
    if (!target.pm_sampler->collect(take, last))
      throw Error("samples arrived faster than they could be read");
  } catch (const Error& error) {
    write_(make_notice(cause::no_pm_sampling,
                       sformat("the later metrics of GPU {}: {}.", target.ordinal, error.what())));
    target.pm_sampler.reset();
    choose_sources(target);
  }
}

void Sampler::scrape() {
  if (!scraper_ || monotonic_now() < next_scrape_) return;
  scraped_.clear();
  try {
    scraped_ = scraper_->scrape();
  } catch (const Error& error) {
    if (!std::exchange(scrape_failed_, true))
      write_(make_notice(cause::sampling_failed, sformat("The exporter at {}.", error.what())));
  }
  next_scrape_ = monotonic_now() + scrape_period;
}

// DCGM is preferred to NVML only for its profiling fields. It copies the others from NVML, with a
// delay.
std::string_view Sampler::best_source(const Target& target, std::size_t metric) const {
  const SampledMetric& wanted = sampled_metrics.at(metric);
  if (target.pm_sampler && target.pm_sampler->is_sampled(metric)) return metric_source::pm;
  if (!wanted.gpm.name.empty() && target.gpu && node_ && node_->has_activity(*target.gpu))
    return metric_source::gpm;
  const bool in_nvml = read(target, wanted, metric_source::nvml).has_value();
  if (read(target, wanted, metric_source::dcgm) &&
      (!in_nvml || contains(wanted.dcgm.name, "_PROF_")))
    return metric_source::dcgm;
  if (in_nvml) return metric_source::nvml;
  return wanted.last_resort;
}

void Sampler::choose_sources(Target& target) {
  for (std::size_t at = 0; at < sampled_metrics.size(); ++at) {
    Track& track = target.tracks[at];
    const std::string_view source = best_source(target, at);
    if (source == track.source) continue;
    close(track);
    track = {track.metric, source, {++last_id_}};
    Series series{track.series,
                  {},
                  target.ordinal,
                  string(track.metric->name),
                  string(track.metric->unit),
                  target.uuid,
                  std::string(source)};
    if (source == metric_source::pm) series.resolution = options_.period.count();
    if (source == metric_source::gpm) series.resolution = NvmlNode::activity_period.count();
    if (source == metric_source::nvml) series.resolution = track.metric->nvml_resolution.count();
    write_(series);
  }
}

std::optional<double> Sampler::read(const Target& target, const SampledMetric& metric,
                                    std::string_view source) const {
  if (source == metric_source::dcgm) {
    const auto family = scraped_.find(metric.dcgm.name);
    const bool is_instance = target.gpu && target.gpu->instance;
    const std::string key = is_instance
                                ? sformat("{}/{}", target.gpu->uuid, target.gpu->instance->id)
                                : "GPU-" + target.uuid;
    if (family == scraped_.end() || !family->second.contains(key)) return std::nullopt;
    return family->second.at(key) * metric.dcgm.scale;
  }
  const SampledMetric::SourceField& source_field =
      source == metric_source::gpm ? metric.gpm : metric.nvml;
  if (source_field.name.empty() || !target.gpu || !node_) return std::nullopt;
  for (const std::string_view field : split(source_field.name, ' ')) {
    if (const auto number = number_of(node_->read(*target.gpu, field)))
      return *number * source_field.scale;
  }
  return std::nullopt;
}

void Sampler::poll(bool last) {
  scrape();
  for (Target& target : targets_) {
    if (target.pm_sampler) collect_pm_samples(target, last);
    const MonotonicTime now = monotonic_now();
    const MonotonicTime since = target.activity_since;
    if (target.gpu && node_ && node_->measure_activity(*target.gpu)) target.activity_since = now;
    for (Track& track : target.tracks) {
      const bool polled = track.source == metric_source::gpm ||
                          track.source == metric_source::dcgm ||
                          track.source == metric_source::nvml;
      if (const auto value = polled ? read(target, *track.metric, track.source) : std::nullopt) {
        // A GPM value is the mean since the previous GPM sample, so it takes that sample's time.
        add(track, track.source == metric_source::gpm ? since - gpm_lag : now, *value);
        if (last && track.source == metric_source::gpm) add(track, now, *value);
      }
      if (last) close(track);
    }
  }
}

void Sampler::add(Track& track, MonotonicTime time, double value) {
  const Sample sample{to_instant(time, options_.origin), track.series,
                      rounded(value, track.metric->unit)};
  // An unchanged value is written only once a second, so a killed run loses at most a second.
  track.latest_written =
      !track.latest || track.latest->value != sample.value ||
      sample.time.time_since_epoch() / 1s != track.latest->time.time_since_epoch() / 1s;
  track.latest = sample;
  if (track.latest_written) write_(sample);
}

// Writes the last sample even if it is unchanged, because it marks the end of the series.
void Sampler::close(Track& track) {
  if (track.latest && !std::exchange(track.latest_written, true)) write_(*track.latest);
}

StringId Sampler::string(std::string_view text) {
  const StringId id{++last_id_};
  write_(String{id, std::string(text)});
  return id;
}

}  // namespace warpmeter::telemetry

#include "telemetry/sampler.h"

#include <algorithm>
#include <cmath>

#include "model/gpu_metrics.h"
#include "nvidia/cupti_search.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::telemetry {

using namespace std::chrono_literals;

struct Gauge {
  // Where a figure is in one source, and what brings it to the gauge's unit.
  struct Tap {
    std::string_view name;  // NVML's fields are between spaces: the first that can be read holds
    double scale = 1;
  };

  std::string_view name;
  std::string_view unit;
  std::string_view pm;  // a wish
  Tap gpm;
  Tap dcgm;
  Tap nvml;
  Duration nvml_resolution = NvmlNode::activity_period;
  bool in_trace = false;
};

namespace {

constexpr double mebi = 1 << 20;
constexpr Duration scrape_period = 1s;
// How old GPM's latest refresh is when it is read. On an H100 that varies from 20 to 120 ms.
constexpr Duration gpm_lag = 70ms;

#define WARPMETER_SHARE ".avg.pct_of_peak_sustained_elapsed"
// clang-format off
constexpr auto gauges = std::to_array<Gauge>({
    {"SM Active", "%", "sm__cycles_active" WARPMETER_SHARE,
     {"activity.sm"}, {"DCGM_FI_PROF_SM_ACTIVE", 100}},
    {"Tensor Active", "%",
     "sm__pipe_tensor_cycles_active_realtime" WARPMETER_SHARE
     " sm__pipe_tensor_cycles_active" WARPMETER_SHARE,
     {"activity.tensor"}, {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 100}},
    {"DRAM Bandwidth", "%",
     "dram__read_throughput" WARPMETER_SHARE "+dram__write_throughput" WARPMETER_SHARE,
     {"activity.dram"}, {"DCGM_FI_PROF_DRAM_ACTIVE", 100}},
    {"SM Occupancy", "%",
     "sm__warps_active_realtime" WARPMETER_SHARE " tpc__warps_active_realtime" WARPMETER_SHARE,
     {"activity.occupancy"}, {"DCGM_FI_PROF_SM_OCCUPANCY", 100}},
    {gpu_metric::busy, "%", "gr__cycles_active" WARPMETER_SHARE,
     {"activity.engine"}, {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 100}, {"utilization.gpu"}, 1s, true},
    {gpu_metric::pcie_in, "B/s", "pcie__read_bytes.sum.per_second",
     {"activity.pcie_rx", mebi}, {"DCGM_FI_PROF_PCIE_RX_BYTES"}, {"pcie.rx", 1024}, 100ms, true},
    {gpu_metric::pcie_out, "B/s", "pcie__write_bytes.sum.per_second",
     {"activity.pcie_tx", mebi}, {"DCGM_FI_PROF_PCIE_TX_BYTES"}, {"pcie.tx", 1024}, 100ms, true},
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

// To about three digits, so that a steady figure repeats.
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

Sampler::Sampler(Sampling sampling, Write write)
    : sampling_(std::move(sampling)), write_(std::move(write)) {
  std::optional<nvidia::Cupti> cupti;
  try {
    const nvidia::LaunchDriver driver;
    for (const auto& gpu : driver.gpus())
      targets_.push_back({static_cast<std::uint32_t>(targets_.size()), gpu.uuid});
    std::erase_if(targets_, [&](const Target& target) {
      return sampling_.only_gpu.value_or(target.ordinal) != target.ordinal;
    });
    if (sampling_.may_take_counters) {
      if (const auto found = nvidia::load_cupti(sampling_.cupti, driver.version()))
        cupti.emplace(*found);
      if (!cupti)
        write_(make_notice(
            cause::no_pm_sampling,
            "GPU metrics: no CUPTI was found outside the program; name one with --cupti."));
    }
    node_.emplace();
  } catch (const Error& error) {
    write_(make_notice(cause::sampling_failed, sformat("{}.", error.what())));
  }
  if (!sampling_.dcgm.empty()) scraper_.emplace(sampling_.dcgm);
  scrape();
  for (Target& target : targets_) {
    if (cupti) start_counters(target, *cupti);
    if (node_) target.gpu = find_gpu(*node_, target.uuid);
    if (target.gpu) node_->measure_activity(*target.gpu);
    target.activity_since = monotonic_now();
    for (const Gauge& gauge : gauges) target.tracks.push_back({&gauge});
    choose_sources(target);
  }
}

bool Sampler::holds_counters() const {
  return std::ranges::any_of(targets_,
                             [](const Target& target) { return target.counters != nullptr; });
}

void Sampler::start_counters(Target& target, const nvidia::Cupti& cupti) {
  std::array<nvidia::PmSampler::MetricChoice, gauges.size()> wishes;
  std::ranges::transform(gauges, wishes.begin(), &Gauge::pm);
  try {
    target.counters = nvidia::PmSampler::open(cupti, static_cast<CUdevice>(target.ordinal), wishes,
                                              sampling_.period);
  } catch (const Error& error) {
    write_(make_notice(cause::no_pm_sampling,
                       sformat("the metrics of GPU {}: {}.", target.ordinal, error.what())));
  }
}

void Sampler::collect_counters(Target& target, bool last) {
  try {
    const auto take = [&](std::size_t wish, MonotonicTime time, double value) {
      add(target.tracks[wish], time, value);
    };
    if (!target.counters->collect(take, last))
      throw Error("its samples came faster than they could be read");
  } catch (const Error& error) {
    write_(make_notice(cause::no_pm_sampling,
                       sformat("the later metrics of GPU {}: {}.", target.ordinal, error.what())));
    target.counters.reset();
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

// What needs no counters, DCGM only repeats from NVML, and later.
std::string_view Sampler::best_source(const Target& target, std::size_t gauge) const {
  const Gauge& wanted = gauges.at(gauge);
  if (target.counters && target.counters->grants(gauge)) return metric_source::pm;
  if (!wanted.gpm.name.empty() && target.gpu && node_ && node_->has_activity(*target.gpu))
    return metric_source::gpm;
  const bool in_nvml = read(target, wanted, metric_source::nvml).has_value();
  if (read(target, wanted, metric_source::dcgm) &&
      (!in_nvml || contains(wanted.dcgm.name, "_PROF_")))
    return metric_source::dcgm;
  if (in_nvml) return metric_source::nvml;
  return wanted.in_trace ? metric_source::trace : metric_source::nothing;
}

void Sampler::choose_sources(Target& target) {
  for (std::size_t at = 0; at < gauges.size(); ++at) {
    Track& track = target.tracks[at];
    const std::string_view source = best_source(target, at);
    if (source == track.source) continue;
    close(track);
    track = {track.gauge, source, {++last_id_}};
    Series series{track.series,
                  {},
                  target.ordinal,
                  string(track.gauge->name),
                  string(track.gauge->unit),
                  target.uuid,
                  std::string(source)};
    if (source == metric_source::pm) series.resolution = sampling_.period.count();
    if (source == metric_source::gpm) series.resolution = NvmlNode::activity_period.count();
    if (source == metric_source::nvml) series.resolution = track.gauge->nvml_resolution.count();
    write_(series);
  }
}

std::optional<double> Sampler::read(const Target& target, const Gauge& gauge,
                                    std::string_view source) const {
  if (source == metric_source::dcgm) {
    const auto metric = scraped_.find(gauge.dcgm.name);
    const bool is_instance = target.gpu && target.gpu->instance;
    const std::string key = is_instance
                                ? sformat("{}/{}", target.gpu->uuid, target.gpu->instance->id)
                                : "GPU-" + target.uuid;
    if (metric == scraped_.end() || !metric->second.contains(key)) return std::nullopt;
    return metric->second.at(key) * gauge.dcgm.scale;
  }
  const Gauge::Tap& tap = source == metric_source::gpm ? gauge.gpm : gauge.nvml;
  if (tap.name.empty() || !target.gpu || !node_) return std::nullopt;
  for (const std::string_view field : split(tap.name, ' ')) {
    if (const auto number = number_of(node_->read(*target.gpu, field))) return *number * tap.scale;
  }
  return std::nullopt;
}

void Sampler::poll(bool last) {
  scrape();
  for (Target& target : targets_) {
    if (target.counters) collect_counters(target, last);
    const MonotonicTime now = monotonic_now();
    const MonotonicTime since = target.activity_since;
    if (target.gpu && node_ && node_->measure_activity(*target.gpu)) target.activity_since = now;
    for (Track& track : target.tracks) {
      const bool polled = track.source == metric_source::gpm ||
                          track.source == metric_source::dcgm ||
                          track.source == metric_source::nvml;
      if (const auto value = polled ? read(target, *track.gauge, track.source) : std::nullopt) {
        // GPM's is a mean over the time since its last.
        add(track, track.source == metric_source::gpm ? since - gpm_lag : now, *value);
        if (last && track.source == metric_source::gpm) add(track, now, *value);
      }
      if (last) close(track);
    }
  }
}

void Sampler::add(Track& track, MonotonicTime time, double value) {
  const Sample sample{to_instant(time, sampling_.origin), track.series,
                      rounded(value, track.gauge->unit)};
  // Once a second even so, which is all that a killed run can lose.
  track.latest_written =
      !track.latest || track.latest->value != sample.value ||
      sample.time.time_since_epoch() / 1s != track.latest->time.time_since_epoch() / 1s;
  track.latest = sample;
  if (track.latest_written) write_(sample);
}

// Its last sample says where a series ends.
void Sampler::close(Track& track) {
  if (track.latest && !std::exchange(track.latest_written, true)) write_(*track.latest);
}

StringId Sampler::string(std::string_view text) {
  const StringId id{++last_id_};
  write_(String{id, std::string(text)});
  return id;
}

}  // namespace warpmeter::telemetry

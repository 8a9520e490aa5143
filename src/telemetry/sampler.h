// Samples the GPUs that CUDA sees, taking each GPU metric from the best source that works: PM
// sampling, GPM, a dcgm-exporter, plain NVML, or the trace.
#pragma once

#include <functional>

#include "capture/format.h"
#include "nvidia/pm_sampler.h"
#include "telemetry/node.h"
#include "telemetry/scrape.h"

namespace warpmeter::telemetry {

struct SamplerOptions {
  MonotonicTime origin;  // the start of the run, from which sample times count
  Duration period = std::chrono::microseconds(100);  // for PM sampling
  bool use_pm_sampling = true;
  Path cupti;        // if empty, CUPTI is searched for
  std::string dcgm;  // the address of a dcgm-exporter, or empty
  std::optional<std::uint32_t> only_gpu;
};

struct SampledMetric;

// A source that fails does not throw. The failure becomes a Notice, and the next source is used.
class Sampler {
 public:
  using Write = std::function<void(const capture::Record&)>;

  Sampler(SamplerOptions options, Write write);

  // Call this every `NvmlNode::activity_period`, and a final time with `last` set.
  void poll(bool last);

  [[nodiscard]] bool holds_counters() const;

 private:
  // The time series of one metric on one GPU.
  struct Track {
    const SampledMetric* metric = nullptr;
    std::string_view source;
    Id<Series> series;
    std::optional<Sample> latest;
    bool latest_written = false;
  };

  struct Target {
    std::uint32_t ordinal = 0;
    std::string uuid;
    std::optional<Gpu> gpu;  // the same GPU in NVML, if it was found
    std::unique_ptr<nvidia::PmSampler> pm_sampler;
    MonotonicTime activity_since;
    std::vector<Track> tracks;
  };

  void start_pm_sampling(Target& target, const nvidia::Cupti& cupti);
  void collect_pm_samples(Target& target, bool last);
  void scrape();
  void choose_sources(Target& target);
  [[nodiscard]] std::string_view best_source(const Target& target, std::size_t metric) const;
  [[nodiscard]] std::optional<double> read(const Target& target, const SampledMetric& metric,
                                           std::string_view source) const;
  void add(Track& track, MonotonicTime time, double value);
  void close(Track& track);
  StringId string(std::string_view text);

  const SamplerOptions options_;
  const Write write_;
  std::optional<NvmlNode> node_;
  std::optional<Scraper> scraper_;
  Scraper::Values scraped_;
  MonotonicTime next_scrape_;
  bool scrape_failed_ = false;
  std::vector<Target> targets_;
  std::uint32_t last_id_ = 0;
};

}  // namespace warpmeter::telemetry

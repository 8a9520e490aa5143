// Samples the GPUs that CUDA sees, taking each figure from the best source that works.
#pragma once

#include <functional>

#include "capture/format.h"
#include "nvidia/pm_sampler.h"
#include "telemetry/node.h"
#include "telemetry/scrape.h"

namespace warpmeter::telemetry {

struct Sampling {
  MonotonicTime origin{};  // of the times that are written
  Duration period = std::chrono::microseconds(100);
  bool may_take_counters = true;
  Path cupti;        // empty to search
  std::string dcgm;  // the address of a dcgm-exporter, or nothing
  std::optional<std::uint32_t> only_gpu;
};

struct Gauge;

// Nothing that goes wrong with a source throws: it becomes a Notice, and the next source is used.
class Sampler {
 public:
  using Write = std::function<void(const capture::Record&)>;

  Sampler(Sampling sampling, Write write);

  // Call it every `Node::activity_period`, and once more with `last`.
  void poll(bool last);

  [[nodiscard]] bool holds_counters() const;

 private:
  struct Track {
    const Gauge* gauge = nullptr;
    std::string_view source;
    Id<Series> series;
    std::optional<Sample> latest;
    bool latest_written = false;
  };

  struct Target {
    std::uint32_t ordinal = 0;
    std::string uuid;
    std::optional<Gpu> gpu;  // to NVML
    std::unique_ptr<nvidia::PmSampler> counters;
    MonotonicTime activity_since{};
    std::vector<Track> tracks;
  };

  void start_counters(Target& target, const nvidia::Cupti& cupti);
  void collect_counters(Target& target, bool last);
  void scrape();
  void choose_sources(Target& target);
  [[nodiscard]] std::string_view best_source(const Target& target, std::size_t gauge) const;
  [[nodiscard]] std::optional<double> read(const Target& target, const Gauge& gauge,
                                           std::string_view source) const;
  void add(Track& track, MonotonicTime time, double value);
  void close(Track& track);
  StringId string(std::string_view text);

  const Sampling sampling_;
  const Write write_;
  std::optional<NvmlNode> node_;
  std::optional<Scraper> scraper_;
  Scraper::Figures scraped_;
  MonotonicTime next_scrape_{};
  bool scrape_failed_ = false;
  std::vector<Target> targets_;
  std::uint32_t last_id_ = 0;
};

}  // namespace warpmeter::telemetry

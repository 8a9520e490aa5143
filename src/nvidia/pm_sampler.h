// CUPTI's PM sampling: periodic samples of a whole GPU's hardware counters. A sampler holds the
// counters for as long as it exists.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/clock.h"
#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

// Its functions throw Error, with a message for the user, if the hardware counters are denied, busy
// or unsupported.
class PmSampler {
 public:
  // A requested metric, as space-separated alternatives with the best first. Each alternative is
  // one CUPTI metric, or several joined by '+' to be summed.
  using MetricAlternatives = std::string_view;
  // Receives a sample of the requested metric at index `request`. The value applies from `time`
  // until the next sample.
  using SampleCallback = std::function<void(std::size_t request, MonotonicTime time, double value)>;

  // Starts sampling as many of the requested metrics as fit in one pass. Earlier requests have
  // priority.
  static std::unique_ptr<PmSampler> open(const Cupti& cupti, CUdevice device,
                                         std::span<const MetricAlternatives> requests,
                                         Duration period);
  virtual ~PmSampler() = default;

  // Whether the requested metric at this index is being sampled.
  [[nodiscard]] virtual bool is_sampled(std::size_t request) const = 0;
  // Delivers the samples taken since the previous call. If `last` is true, stops sampling first.
  // Returns false if the GPU's buffer overflowed and samples were lost.
  virtual bool collect(const SampleCallback& on_sample, bool last) = 0;
};

}  // namespace warpmeter::nvidia

// CUPTI's sampling of a whole GPU's counters. It holds them for as long as it exists.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/clock.h"
#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

// Throws Error, in words for the user, if the counters are denied, busy or unsupported.
class PmSampler {
 public:
  // Ways to get one figure, between spaces and the best first. Each is metrics between plus signs.
  using MetricChoice = std::string_view;
  // For one wish, from a time on monotonic_now until the next sample.
  using Take = std::function<void(std::size_t wish, MonotonicTime time, double value)>;

  // Starts sampling those that fit into one pass, the earlier first.
  static std::unique_ptr<PmSampler> open(const Cupti& cupti, CUdevice device,
                                         std::span<const MetricChoice> wishes, Duration period);
  virtual ~PmSampler() = default;

  [[nodiscard]] virtual bool grants(std::size_t wish) const = 0;
  // Passes on the samples so far. False if the GPU's buffer overflowed, and some were lost.
  virtual bool collect(const Take& take, bool last) = 0;
};

}  // namespace warpmeter::nvidia

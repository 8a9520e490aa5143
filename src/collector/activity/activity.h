// A CUPTI activity record, and helpers for reading its fields.
#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "model/context.h"
#include "nvidia/cupti.h"

namespace warpmeter::collector {

struct Activity {
  const CUpti_Activity* record = nullptr;
  bool finished = true;  // false if the GPU work was still queued or running

  template <class Record>
  [[nodiscard]] const Record& as() const {
    return *reinterpret_cast<const Record*>(record);
  }
};

// Kernels are traced as CUPTI_ACTIVITY_KIND_KERNEL only during a pass of the hardware counters.
inline bool is_kernel(std::uint32_t kind) {
  return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL;
}

std::string_view kernel_name(const nvidia::KernelRecord& record);
// Leaves the shape's name and id unset.
Shape kernel_shape(const nvidia::KernelRecord& record);

// Converts the timestamps in activity records to instants of the run.
class TimestampConverter {
 public:
  // `origin` is the start of the run on the clock that was registered with CUPTI.
  explicit TimestampConverter(Duration origin) : origin_(origin) {}

  // Returns nullopt if the timestamp is 0, which means that CUPTI has none, or is out of range.
  [[nodiscard]] std::optional<Instant> instant_of(std::uint64_t timestamp) const;

 private:
  Duration origin_;
};

}  // namespace warpmeter::collector

// Estimates how busy the GPU is while a kernel runs, for the GPU metrics that no source can sample.
#pragma once

#include <map>

#include "report/profile.h"

namespace warpmeter::analysis {

// Percentages of the whole GPU's peak, over the kernel's duration.
struct KernelActivity {
  double sm_active = 0;
  double occupancy = 0;
  double tensor = 0;
  double dram = 0;
};

// SMs and occupancy follow from the shape. Tensor and DRAM activity are the usual ones for kernels
// with such a name.
KernelActivity activity_from_shape(const Shape& shape, const Device& device, std::string_view name);

// A kernel and shape that was modelled in some launch has that launch's figures. Any other has
// those that its shape gives.
class KernelActivities {
 public:
  explicit KernelActivities(const report::Profile& profile);

  // The kernel must have a duration.
  KernelActivity of(const Kernel& kernel);

 private:
  struct Modelled {
    std::optional<double> sm_active;
    std::optional<double> occupancy;
    std::optional<double> tensor;
    std::optional<double> dram;
    double most_dram = 100;  // if it is not known
  };

  const report::Profile& profile_;
  std::map<ShapeId, Modelled> modelled_;
  std::map<std::pair<ShapeId, StreamId>, KernelActivity> from_shape_;
};

}  // namespace warpmeter::analysis

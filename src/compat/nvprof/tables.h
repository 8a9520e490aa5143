// Prints a profile as nvprof's summary, trace and metric tables.
#pragma once

#include "compat/nvprof/layout.h"
#include "report/profile.h"

namespace warpmeter::compat::nvprof {

class Tables {
 public:
  Tables(const Terminal& out, const report::Profile& profile, Layout layout)
      : out_(out), profile_(profile), layout_(std::move(layout)) {}

  void write_summary(bool gpu, bool api) const;
  void write_gpu_trace() const;
  void write_api_trace() const;
  // Prints the minimum, maximum and mean of each metric over each kernel's launches.
  void write_metrics(const Metrics& metrics) const;
  void write_metric_trace(const Metrics& metrics) const;

 private:
  const Terminal& out_;
  const report::Profile& profile_;
  Layout layout_;
};

// Returns the profile's recorded metrics, except those that `metric_named` does not know.
Metrics recorded_metrics(const report::Profile& profile);

}  // namespace warpmeter::compat::nvprof

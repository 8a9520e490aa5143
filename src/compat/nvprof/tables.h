// What nvprof prints of a profile.
#pragma once

#include "compat/nvprof/layout.h"
#include "report/profile.h"

namespace warpmeter::compat::nvprof {

class Tables {
 public:
  Tables(const terminal::Terminal& out, const report::Profile& profile, Layout layout)
      : out_(out), profile_(profile), layout_(std::move(layout)) {}

  void write_summary(bool gpu, bool api) const;
  void write_gpu_trace() const;
  void write_api_trace() const;
  // For each kernel, over its launches.
  void write_metrics(const Metrics& metrics) const;
  void write_metric_trace(const Metrics& metrics) const;

 private:
  const terminal::Terminal& out_;
  const report::Profile& profile_;
  Layout layout_;
};

// Those that were recorded, of all that have a name of nvprof's or ours.
Metrics recorded_metrics(const report::Profile& profile);

}  // namespace warpmeter::compat::nvprof

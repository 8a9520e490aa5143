// How near a launch comes to what its GPU can compute, and to what its memory can move.
#pragma once

#include "analysis/metrics/kernel_analysis.h"
#include "analysis/table.h"

namespace warpmeter::analysis {

// Rates are per second. Whatever is not known is left out.
struct Roofline {
  std::optional<double> flops;  // of every precision, tensor cores included
  std::optional<double> bytes;
  bool at_dram = false;  // the bytes were measured there; otherwise they are those asked of L1
  std::optional<double> seconds;
  std::optional<double> peak_flop_rate;  // for its mix of precisions
  std::optional<double> peak_byte_rate;  // of DRAM

  [[nodiscard]] std::string_view level() const { return at_dram ? "DRAM" : "L1"; }
  [[nodiscard]] std::optional<double> flop_rate() const;
  [[nodiscard]] std::optional<double> byte_rate() const;
  [[nodiscard]] std::optional<double> intensity() const;
  // In percent of the peaks. Caches can take bytes at L1 past 100.
  [[nodiscard]] std::optional<double> compute_share() const;
  [[nodiscard]] std::optional<double> memory_share() const;
  // The roof above it: "memory" or "compute", or nothing.
  [[nodiscard]] std::string_view bound() const;
};

Roofline roofline_of(const KernelAnalysis& launch);

Table kernel_roofline(const report::Profile& profile);

}  // namespace warpmeter::analysis

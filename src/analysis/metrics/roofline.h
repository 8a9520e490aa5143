// Places a launch on the roofline: its flop and byte rates against the peaks of its GPU.
#pragma once

#include "analysis/metrics/kernel_analysis.h"
#include "analysis/table.h"

namespace warpmeter::analysis {

enum class Roof : std::uint8_t { memory, compute };
std::string_view label(Roof roof);

// The bytes that one level of the memory system delivered or took, and its peak rate.
struct MemoryLevel {
  std::optional<double> bytes;
  std::optional<double> peak_byte_rate;
};

// Rates are per second. Anything that is unknown is nullopt.
struct Roofline {
  std::optional<double> flops;  // of every precision, tensor cores included
  std::optional<double> bytes;
  // Whether hardware counters measured `bytes` at DRAM. If not, they are the bytes requested of L1.
  bool at_dram = false;
  std::optional<double> seconds;
  std::optional<double> peak_flop_rate;  // for the launch's mix of precisions
  std::optional<double> peak_byte_rate;  // of DRAM
  // L1's bytes are counted, and include shared memory and wgmma's operands. L2's are modelled, as
  // are DRAM's unless `at_dram` is set.
  MemoryLevel l1;
  MemoryLevel l2;
  MemoryLevel dram;

  [[nodiscard]] std::string_view level() const { return at_dram ? "DRAM" : "L1"; }
  [[nodiscard]] std::optional<double> flop_rate() const;
  [[nodiscard]] std::optional<double> byte_rate() const;
  [[nodiscard]] std::optional<double> intensity() const;  // flops per byte
  // Percentages of the peaks. With bytes counted at L1, cache hits can take `memory_share` past
  // 100.
  [[nodiscard]] std::optional<double> compute_share() const;
  [[nodiscard]] std::optional<double> memory_share() const;
  [[nodiscard]] std::optional<double> byte_rate(const MemoryLevel& level) const;
  [[nodiscard]] std::optional<double> intensity(const MemoryLevel& level) const;
  // The lowest roof at the launch's intensities. Returns nullopt if that may be DRAM's, and DRAM's
  // bytes are unknown.
  [[nodiscard]] std::optional<Roof> bound() const;
};

Roofline roofline_of(const KernelAnalysis& launch);

Table kernel_roofline(const report::Profile& profile);

}  // namespace warpmeter::analysis

// The metrics of a kernel launch, under nvprof's and ncu's names.
#pragma once

#include <span>

#include "analysis/metrics/kernel_analysis.h"
#include "analysis/table.h"

namespace warpmeter::analysis {

// One figure. A metric has one, or one for each opcode, which `part` then names.
struct Figure {
  std::string_view part;
  Cell value;
  std::string_view unit;  // if it is not always the metric's
};
using Figures = std::vector<Figure>;

// What a metric is made from.
enum class Basis : std::uint8_t {
  instructions,
  accesses,
  shape,
  time,  // a duration without probes, along with counts
  hardware,
};

struct Metric {
  std::string_view name;      // nvprof's, where it has one
  std::string_view ncu_name;  // empty if it has none
  std::string_view unit;
  std::string_view sets;
  Figures (*compute)(const KernelAnalysis& launch, std::string_view operands) = nullptr;
  std::string_view operands;
  std::string_view meaning;
  Basis basis = Basis::instructions;

  [[nodiscard]] bool is_counted() const { return basis <= Basis::accesses; }
  // Whether CUPTI's range profiler can give it. ncu makes the others itself.
  [[nodiscard]] bool is_in_hardware() const;
  // "counted", "derived" or "hardware"
  [[nodiscard]] std::string_view source() const;
};

std::span<const Metric> all_metrics();

// The names of the sets that it is in.
std::vector<std::string> sets_with(const Metric& metric);

// The parts of `all_metrics`, each in the file of its name. Only that sets their bases.
std::span<const Metric> instruction_metrics();
std::span<const Metric> access_metrics();
std::span<const Metric> shape_metrics();  // in derived_metrics.cpp, as is the next
std::span<const Metric> time_metrics();
std::span<const Metric> hardware_metrics();

inline Figures whole_figure(std::uint64_t number) {
  return {{{}, static_cast<std::int64_t>(number)}};
}

// Missing if `whole` is 0.
inline Figures ratio_figure(auto part, auto whole, double scale = 1) {
  if (whole == 0) return {{}};
  return {{{}, Decimal{scale * static_cast<double>(part) / static_cast<double>(whole), 2}}};
}

}  // namespace warpmeter::analysis

// The table of kernel metrics, under nvprof's and ncu's names. Its rows are in the files
// instruction_metrics.cpp, access_metrics.cpp, derived_metrics.cpp, modelled_metrics.cpp and
// hardware_metrics.cpp.
#pragma once

#include <algorithm>
#include <span>

#include "analysis/metrics/formula.h"

namespace warpmeter::analysis {

// What must be collected for a metric to have a value.
enum class Basis : std::uint8_t {
  instructions,  // the probes' instruction counts
  accesses,      // the probes' memory access counts
  shape,         // only the launch's shape
  time,          // the counts, and a duration without probes
  model,         // those, the address trace and the warps' times; or else hardware counters
  hardware,      // hardware counters
};

// The direction in which a change to a metric is an improvement, for `diff`. A metric is `neither`
// if an ordinary optimisation can move it either way: a wrong "worse" fails someone's build.
enum class Better : std::uint8_t { lower, higher, neither };

// Where a metric's value came from.
enum class ValueSource : std::uint8_t {
  missing,
  counted,
  counted_in_part,  // the launch also ran code that has no probes, so this is a lower bound
  derived,
  derived_in_part,  // derived from such lower bounds
  hardware,
  // The passes came from several launches. This is an estimate, which is right if those launches
  // did the same work.
  hardware_mixed,
  modelled,  // an estimate by the performance model
  timed,     // from the clocks that probes read
  // Counted, but probes may have changed which threads ran together. See CountedLaunch::regrouped.
  counted_regrouped,
};
std::string_view label(ValueSource source);

inline bool is_from_probes(ValueSource source) {
  return source == ValueSource::counted || source == ValueSource::counted_in_part;
}
inline bool is_from_hardware(ValueSource source) {
  return source == ValueSource::hardware || source == ValueSource::hardware_mixed;
}

struct Metric {
  std::string_view name;      // nvprof's name, if nvprof has this metric
  std::string_view ncu_name;  // empty if ncu does not have this metric
  std::string_view unit;
  Better better;
  std::string_view sets;  // space-separated
  Formula formula;
  // The nvprof emulation uses this, up to its first '.', ':' or ';', as the metric's title.
  std::string_view meaning;
  Basis basis = Basis::instructions;  // set by `all_metrics`, according to the row's table

  [[nodiscard]] bool is_counted() const { return basis <= Basis::accesses; }
  // Whether it adds up threads, and so does not depend on how they were grouped into warps.
  [[nodiscard]] bool is_per_thread() const;
  // Whether CUPTI's range profiler can measure it. ncu computes its other metrics itself.
  [[nodiscard]] bool is_in_hardware() const;
  // Whether a GPU of this architecture, such as 120, has the hardware counter for it.
  [[nodiscard]] bool exists_on(int sm) const;
  // Where its value normally comes from: `counted`, `derived`, `modelled` or `hardware`.
  [[nodiscard]] ValueSource source() const;
};

// Names that code outside the tables refers to.
inline constexpr std::string_view duration_metric = "duration";
inline constexpr std::string_view ncu_dram_bytes_read = "dram__bytes_read.sum";
inline constexpr std::string_view ncu_dram_bytes_written = "dram__bytes_write.sum";

std::span<const Metric> all_metrics();

// Returns the names of the sets that contain the metric.
std::vector<std::string> sets_with(const Metric& metric);

// The tables that `all_metrics` joins. The `basis` of these rows is not yet set.
std::span<const Metric> instruction_metrics();
std::span<const Metric> access_metrics();
std::span<const Metric> shape_metrics();
std::span<const Metric> time_metrics();
std::span<const Metric> modelled_metrics();
std::span<const Metric> hardware_metrics();

// For a static_assert on each table. A row that leaves out a field in the middle does not compile,
// and this catches a row that stops early.
constexpr bool has_complete_rows(std::span<const Metric> table) {
  return std::ranges::none_of(table, [](const Metric& row) {
    return row.name.empty() || row.unit.empty() || row.sets.empty() || !row.meaning.ends_with('.');
  });
}

}  // namespace warpmeter::analysis

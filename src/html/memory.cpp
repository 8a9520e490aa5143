// The page's data for a launch's memory chart: the traffic between each level and the next.

#include "base/format.h"
#include "base/text.h"
#include "html/content.h"

namespace warpmeter::html {
namespace {

using analysis::AccessKinds;
using analysis::Action;
using analysis::KernelAnalysis;
using analysis::Space;
using analysis::ValueSource;

constexpr AccessKinds writes_to(std::initializer_list<Space> spaces) {
  return {spaces, {Action::store, Action::atomic, Action::reduction}};
}

Json flow_json(const KernelAnalysis& launch, const std::optional<Reading>& bytes,
               bool at_least = false) {
  if (!bytes || (at_least && bytes->value == 0)) return {};
  return {{"bytes", bytes->value},
          {"rate", launch.duration > 0 ? Json(1e9 * bytes->value / *launch.duration) : Json()},
          {"source", label(bytes->source)},
          {"atLeast", at_least}};
}

// The TMA writes to shared memory what it loads from global memory, and the reverse.
double bulk_bytes(const KernelAnalysis& launch, Space space, bool is_read) {
  if (space == Space::local) return 0;
  const bool loads = is_read == (space == Space::global);
  return launch.modelled(&ModelledAccess::bulk_bytes,
                         loads ? analysis::global_loads : writes_to({Space::global}));
}

// Whole sectors or wavefronts are counted, because those are what take L1's time.
Json space_json(const KernelAnalysis& launch, Space space) {
  const double unit_bytes = space == Space::shared ? sass::wavefront_bytes : sass::sector_bytes;
  const auto bytes_of = [&](bool is_read) -> std::optional<Reading> {
    if (!launch.has_accesses()) return std::nullopt;
    const AccessKinds kinds = is_read ? AccessKinds{space, Action::load} : writes_to({space});
    return Reading{unit_bytes * static_cast<double>(launch.sum(&AccessCount::units, kinds)) +
                       bulk_bytes(launch, space, is_read),
                   launch.lower_bound ? ValueSource::counted_in_part : ValueSource::counted};
  };
  const auto is_partial = [&](bool has_unprobed) {
    return launch.lower_bound || (space == Space::shared && has_unprobed);
  };
  return {{"read", flow_json(launch, bytes_of(true), is_partial(launch.ran_wgmma()))},
          {"written", flow_json(launch, bytes_of(false), is_partial(launch.ran_async_copies()))}};
}

// The metric's modelled value would include the sectors that cross between L2's partitions, as its
// hardware counter does. The model can leave them out.
std::optional<Reading> l2_bytes(const KernelAnalysis& launch, std::string_view metric,
                                AccessKinds kinds) {
  std::optional<Reading> reading = reading_of(launch, metric);
  if (!reading) return std::nullopt;
  if (!is_from_hardware(reading->source))
    reading->value = launch.modelled(&ModelledAccess::l2_sectors, kinds);
  reading->value *= sass::sector_bytes;
  return reading;
}

std::string why_not_simulated(const KernelAnalysis& launch) {
  if (launch.model && !launch.model->problem.empty())
    return "its caches were not simulated: " + launch.model->problem;
  return "its caches were neither simulated nor measured. Record it with --metrics all";
}

}  // namespace

Json memory_json(const KernelAnalysis& launch) {
  if (const auto kinds = launch.uncounted_accesses(); !kinds.empty())
    return {
        {"problem", sformat("probes cannot see its accesses through {}", join(kinds, " and "))}};
  const auto l2_read = l2_bytes(launch, "l2_read_transactions", analysis::global_and_local_loads);
  const auto l2_written =
      l2_bytes(launch, "l2_write_transactions", writes_to({Space::global, Space::local}));
  const auto dram_read = reading_of(launch, "dram_read_bytes");
  const auto dram_written = reading_of(launch, "dram_write_bytes");
  if (!l2_read && !l2_written && !dram_read && !dram_written)
    return {{"problem", why_not_simulated(launch)}};
  return {
      {"links",
       {{"global", space_json(launch, Space::global)},
        {"local", space_json(launch, Space::local)},
        {"shared", space_json(launch, Space::shared)},
        {"l2", {{"read", flow_json(launch, l2_read)}, {"written", flow_json(launch, l2_written)}}},
        {"dram",
         {{"read", flow_json(launch, dram_read)}, {"written", flow_json(launch, dram_written)}}}}},
      {"l1HitRate", reading_json(reading_of(launch, "tex_cache_hit_rate"))},
      {"l2HitRate", reading_json(reading_of(launch, "l2_tex_hit_rate"))}};
}

}  // namespace warpmeter::html

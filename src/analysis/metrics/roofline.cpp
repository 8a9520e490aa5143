#include "analysis/metrics/roofline.h"

#include <array>

#include "analysis/metrics/flops.h"
#include "analysis/metrics/metrics.h"
#include "analysis/metrics/speed_of_light.h"

namespace warpmeter::analysis {
namespace {

using MaybeNumber = std::optional<double>;

MaybeNumber quotient(MaybeNumber numerator, MaybeNumber denominator, double scale = 1) {
  return numerator && denominator > 0 ? MaybeNumber(scale * *numerator / *denominator)
                                      : std::nullopt;
}

MaybeNumber peak_flop_rate_of(const KernelAnalysis& launch, double flops) {
  const Device& device = launch.device;
  const auto rates = launch.sm_rates();
  if (!rates || !device.clock_hz) return std::nullopt;
  // A launch with no flops is given the fp32 peak.
  const double per_cycle = quotient(flops, cycles_at_peak(launch, *rates))
                               .value_or(2 * rates->architecture->fma_rates.value().fp32);
  return per_cycle * device.sm_count * static_cast<double>(*device.clock_hz);
}

ValueSource modelled_or_missing(const MemoryLevel& level) {
  return level.bytes ? ValueSource::modelled : ValueSource::missing;
}

}  // namespace

std::string_view label(Roof roof) {
  return std::array{"memory", "compute"}.at(static_cast<std::size_t>(roof));
}

MaybeNumber Roofline::flop_rate() const { return quotient(flops, seconds); }
MaybeNumber Roofline::byte_rate() const { return quotient(bytes, seconds); }
MaybeNumber Roofline::intensity() const { return quotient(flops, bytes); }
MaybeNumber Roofline::compute_share() const { return quotient(flop_rate(), peak_flop_rate, 100); }
MaybeNumber Roofline::memory_share() const { return quotient(byte_rate(), peak_byte_rate, 100); }

MaybeNumber Roofline::byte_rate(const MemoryLevel& level) const {
  return quotient(level.bytes, seconds);
}
MaybeNumber Roofline::intensity(const MemoryLevel& level) const {
  return quotient(flops, level.bytes);
}

std::optional<Roof> Roofline::bound() const {
  const MaybeNumber compute_time = quotient(flops, peak_flop_rate);
  MaybeNumber memory_time;
  for (const MemoryLevel& level : {l1, l2, dram})
    memory_time = std::max(memory_time, quotient(level.bytes, level.peak_byte_rate));
  if (!compute_time || !memory_time || *compute_time + *memory_time == 0) return std::nullopt;
  if (compute_time <= memory_time) return Roof::memory;
  const bool dram_may_limit =
      !dram.bytes && !(quotient(bytes, peak_byte_rate) < compute_time && bytes && peak_byte_rate);
  return dram_may_limit ? std::nullopt : std::optional(Roof::compute);
}

Roofline roofline_of(const KernelAnalysis& launch) {
  Roofline roofline{.seconds = quotient(launch.duration, 1e9)};
  if (launch.problem.empty()) roofline.flops = total_flops(launch);
  if (roofline.flops) roofline.peak_flop_rate = peak_flop_rate_of(launch, *roofline.flops);
  const PeakRates peaks = peak_byte_rates(launch);
  roofline.peak_byte_rate = roofline.dram.peak_byte_rate = peaks.dram;
  if (launch.has_accesses() && launch.uncounted_accesses().empty()) {
    const auto units = [&](AccessKinds kinds) {
      return static_cast<double>(launch.sum(&AccessCount::units, kinds));
    };
    roofline.bytes = sass::sector_bytes * units(global_and_local_accesses) +
                     launch.modelled(&ModelledAccess::bulk_bytes);
    roofline.l1 = {*roofline.bytes + sass::wavefront_bytes *
                                         (units(shared_accesses) + launch.unprobed_wavefronts()),
                   peaks.l1};
    if (launch.is_simulated()) {
      roofline.l2 = {sass::sector_bytes * launch.modelled(&ModelledAccess::l2_sectors), peaks.l2};
      roofline.dram.bytes = launch.modelled_dram_bytes();
    }
  }
  const KernelAnalysis::Value* read = launch.measured(ncu_dram_bytes_read);
  const KernelAnalysis::Value* written = launch.measured(ncu_dram_bytes_written);
  roofline.at_dram = read != nullptr && written != nullptr;
  if (roofline.at_dram)
    roofline.bytes = roofline.dram.bytes = read->value.value_or(0) + written->value.value_or(0);
  return roofline;
}

Table kernel_roofline(const report::Profile& profile) {
  const auto cell = [](MaybeNumber number, int places = 0) {
    return number ? Decimal{*number, places} : Cell{};
  };
  const auto label_cell = [](auto value) { return value ? std::string(label(*value)) : Cell{}; };
  std::vector<Row> rows;
  for (std::int64_t number = 0; const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    const Roofline point = roofline_of(launch);
    rows.push_back({number++, cell(launch.duration), label_cell(launch.timed_by),
                    cell(quotient(point.flop_rate(), 1e9), 1), cell(point.compute_share(), 1),
                    cell(quotient(point.byte_rate(), 1e9), 1), cell(point.memory_share(), 1),
                    point.bytes ? std::string(point.level()) : Cell{}, cell(point.intensity(), 3),
                    label_cell(point.bound()), std::string(profile.text(launch.kernel.name))});
    for (const MemoryLevel& level : {point.l1, point.l2, point.dram})
      rows.back().insert(rows.back().end(), {cell(quotient(point.byte_rate(level), 1e9), 1),
                                             cell(point.intensity(level), 3)});
    rows.back().emplace_back(std::string(
        label(point.at_dram ? ValueSource::hardware : modelled_or_missing(point.dram))));
  }
  return table_of(
      {"Launch", "Duration (ns)", "Timed By", "GFLOP/s", "Of Peak (%)", "GB/s", "Of DRAM Peak (%)",
       "Bytes At", "Flop/Byte", "Roof", "Kernel", "L1 GB/s", "L1 Flop/Byte", "L2 GB/s",
       "L2 Flop/Byte", "DRAM GB/s", "DRAM Flop/Byte", "DRAM Source"},
      std::move(rows));
}

}  // namespace warpmeter::analysis

#include "analysis/metrics/roofline.h"

#include <array>

#include "analysis/metrics/flops.h"
#include "analysis/metrics/metrics.h"
#include "model/gpu_architectures.h"

namespace warpmeter::analysis {
namespace {

using MaybeNumber = std::optional<double>;

MaybeNumber quotient(MaybeNumber numerator, MaybeNumber denominator, double scale = 1) {
  return numerator && denominator > 0 ? MaybeNumber(scale * *numerator / *denominator)
                                      : std::nullopt;
}

MaybeNumber peak_flop_rate_of(const KernelAnalysis& launch, double flops) {
  const Device& device = launch.device;
  const GpuArchitecture* architecture =
      find_gpu_architecture(device.compute_major, device.compute_minor);
  if (architecture == nullptr || !architecture->fma_rates || !device.clock_hz) return std::nullopt;
  const FmaRates& rates = *architecture->fma_rates;
  // A launch with no flops is given the fp32 peak.
  const double per_cycle = quotient(flops, cycles_at_peak(launch, rates)).value_or(2 * rates.fp32);
  return per_cycle * device.sm_count * static_cast<double>(*device.clock_hz);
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

std::optional<Roof> Roofline::bound() const {
  const MaybeNumber compute_time = quotient(flops, peak_flop_rate);
  const MaybeNumber memory_time = quotient(bytes, peak_byte_rate);
  if (!compute_time || !memory_time || *compute_time + *memory_time == 0) return std::nullopt;
  return compute_time > memory_time ? Roof::compute : Roof::memory;
}

Roofline roofline_of(const KernelAnalysis& launch) {
  Roofline roofline{.seconds = quotient(launch.duration, 1e9)};
  if (launch.problem.empty()) roofline.flops = total_flops(launch);
  if (roofline.flops) roofline.peak_flop_rate = peak_flop_rate_of(launch, *roofline.flops);
  if (const auto rate = launch.device.bytes_per_second)
    roofline.peak_byte_rate = static_cast<double>(*rate);
  const KernelAnalysis::Value* read = launch.measured(ncu_dram_bytes_read);
  const KernelAnalysis::Value* written = launch.measured(ncu_dram_bytes_written);
  roofline.at_dram = read != nullptr && written != nullptr;
  if (roofline.at_dram) {
    roofline.bytes = read->value.value_or(0) + written->value.value_or(0);
  } else if (launch.has_accesses() && launch.uncounted_accesses().empty()) {
    roofline.bytes = sass::sector_bytes * static_cast<double>(launch.sum(
                                              &AccessCount::units, global_and_local_accesses));
  }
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
  }
  return table_of({"Launch", "Duration (ns)", "Timed By", "GFLOP/s", "Of Peak (%)", "GB/s",
                   "Of DRAM Peak (%)", "Bytes At", "Flop/Byte", "Roof", "Kernel"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis

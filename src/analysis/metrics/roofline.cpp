#include "analysis/metrics/roofline.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace warpmeter::analysis {
namespace {

using Amount = std::optional<double>;

// Multiply-adds that an SM does in a cycle. The first three are from the CUDA C++ Programming
// Guide's table of throughputs; tensor cores' are for dense fp16, from the architectures' papers.
struct SmRates {
  std::uint32_t capability = 0;
  double half = 0;
  double single = 0;
  double double_precision = 0;
  double tensor = 0;
  double tensor_double = 0;
};

constexpr auto sm_rates = std::to_array<SmRates>({
    {75, 128, 64, 2, 512, 2},
    {80, 256, 64, 32, 1024, 64},
    {86, 128, 128, 2, 512, 2},
    {89, 128, 128, 2, 512, 2},
    {90, 256, 128, 64, 2048, 128},
    {100, 256, 128, 64, 4096, 64},
    {120, 128, 128, 2, 512, 2},
});

Amount quotient(Amount part, Amount whole, double scale = 1) {
  return part && whole > 0 ? Amount(scale * *part / *whole) : std::nullopt;
}

// Its flops, and how many of an SM's cycles the busiest of its units needs for them.
struct Arithmetic {
  double flops = 0;
  double cycles = 0;
};

Arithmetic arithmetic_of(const KernelAnalysis& launch, const SmRates& rates) {
  Arithmetic half;
  Arithmetic single;
  Arithmetic doubles;
  Arithmetic tensor;
  const auto add = [](Arithmetic& unit, double flops, double rate) {
    unit.flops += flops;
    unit.cycles += flops / (2 * rate);
  };
  for (const LaunchCounts::Opcode& opcode : launch.opcodes) {
    const std::string_view name = opcode.name;
    const std::string_view input = opcode.input_type;
    const double flops = static_cast<double>(opcode.enabled_threads) *
                         (name.ends_with('2') ? 2 : 1) *
                         (name.find("FMA") != std::string_view::npos ? 2 : 1);
    if (is_listed(name, "HADD2 HMUL2 HFMA2") && input != "constant") add(half, flops, rates.half);
    if (is_listed(name, "FADD FMUL FFMA FADD2 FMUL2 FFMA2")) add(single, flops, rates.single);
    if (is_listed(name, "DADD DMUL DFMA")) add(doubles, flops, rates.double_precision);
    for (const auto& [type, rate] : {std::pair{"fp64", rates.tensor_double},
                                     {"tf32", rates.tensor / 2},
                                     {"fp16", rates.tensor},
                                     {"bf16", rates.tensor},
                                     {"fp8", 2 * rates.tensor},
                                     {"fp4", 4 * rates.tensor}}) {
      if (input == type) add(tensor, static_cast<double>(opcode.tensor_operations), rate);
    }
  }
  return {half.flops + single.flops + doubles.flops + tensor.flops,
          std::max({half.cycles, single.cycles, doubles.cycles, tensor.cycles})};
}

void add_flops(Roofline& roofline, const KernelAnalysis& launch) {
  // The shapes of sm_100's own tensor instructions are not in their code.
  if (!launch.problem.empty() ||
      launch.sum(&OpcodeCount::enabled_threads, "UTCHMMA UTCOMMA UTCQMMA") > 0)
    return;
  const Device& device = launch.device;
  const auto* rates = std::ranges::find(sm_rates, device.compute_major * 10 + device.compute_minor,
                                        &SmRates::capability);
  const bool known = rates != sm_rates.end();
  const auto [flops, cycles] = arithmetic_of(launch, known ? *rates : sm_rates.front());
  roofline.flops = flops;
  if (!known || !device.clock_hz) return;
  const double per_cycle = quotient(flops, cycles).value_or(2 * rates->single);
  roofline.peak_flop_rate = per_cycle * device.sm_count * static_cast<double>(*device.clock_hz);
}

}  // namespace

Amount Roofline::flop_rate() const { return quotient(flops, seconds); }
Amount Roofline::byte_rate() const { return quotient(bytes, seconds); }
Amount Roofline::intensity() const { return quotient(flops, bytes); }
Amount Roofline::compute_share() const { return quotient(flop_rate(), peak_flop_rate, 100); }
Amount Roofline::memory_share() const { return quotient(byte_rate(), peak_byte_rate, 100); }

std::string_view Roofline::bound() const {
  const Amount computing = quotient(flops, peak_flop_rate);
  const Amount moving = quotient(bytes, peak_byte_rate);
  if (!computing || !moving || *computing + *moving == 0) return {};
  return computing > moving ? "compute" : "memory";
}

Roofline roofline_of(const KernelAnalysis& launch) {
  Roofline roofline{.seconds = quotient(launch.duration, 1e9)};
  add_flops(roofline, launch);
  if (const auto rate = launch.device.bytes_per_second)
    roofline.peak_byte_rate = static_cast<double>(*rate);
  const KernelAnalysis::Value* read = launch.measured("dram__bytes_read.sum");
  const KernelAnalysis::Value* written = launch.measured("dram__bytes_write.sum");
  roofline.at_dram = read != nullptr && written != nullptr;
  if (roofline.at_dram) {
    roofline.bytes = read->value.value_or(0) + written->value.value_or(0);
  } else if (launch.has_accesses() && launch.unseen_accesses().empty()) {
    roofline.bytes =
        sector_size * static_cast<double>(launch.sum(&AccessCount::units,
                                                     "global local load store atomic reduction"));
  }
  return roofline;
}

Table kernel_roofline(const report::Profile& profile) {
  const auto cell = [](Amount amount, int places = 0) {
    return amount ? Decimal{*amount, places} : Cell{};
  };
  const auto text = [](std::string_view word) { return word.empty() ? Cell{} : std::string(word); };
  std::vector<Row> rows;
  for (std::int64_t number = 0; const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    const Roofline point = roofline_of(launch);
    rows.push_back({number++, cell(launch.duration), text(launch.timed_by),
                    cell(quotient(point.flop_rate(), 1e9), 1), cell(point.compute_share(), 1),
                    cell(quotient(point.byte_rate(), 1e9), 1), cell(point.memory_share(), 1),
                    text(point.bytes ? point.level() : ""), cell(point.intensity(), 3),
                    text(point.bound()), std::string(profile.text(launch.kernel.name))});
  }
  return table_of({"Launch", "Duration (ns)", "Timed By", "GFLOP/s", "Of Peak (%)", "GB/s",
                   "Of DRAM Peak (%)", "Bytes At", "Flop/Byte", "Roof", "Kernel"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis

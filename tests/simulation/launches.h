// Test support: made-up traced launches on an H100.
#pragma once

#include <bit>

#include "simulation/simulate.h"

namespace warpmeter::test {

class MadeUpLaunch {
 public:
  simulation::TracedLaunch traced{.launch = {.architecture = 90,
                                             .sm_count = 132,
                                             .l2_bytes = 50U << 20U,
                                             .dram_clock_hz = 2'619'000'000,
                                             .dram_bus_bits = 5120,
                                             .blocks = 132 * 80UL,
                                             .warps_per_block = 8,
                                             .blocks_per_sm = 8},
                                  .rates = simulation::sm_rates(90, "NVIDIA H100").value()};

  // Returns the site's index, which is also its name in the trace.
  std::uint32_t add_site(sass::Action action, bool bypasses_l1 = false) {
    const auto index = static_cast<std::uint32_t>(traced.sites.size());
    traced.sites.push_back(
        {{.site = index, .width = 4, .bypasses_l1 = bypasses_l1}, sass::Space::global, action});
    return index;
  }

  // One request for some sectors of one line. It is counted and sampled as a probe would.
  void access(std::uint32_t site, std::uint32_t sm, std::uint32_t line, unsigned sectors = 0b1111,
              unsigned bytes_per_sector = 32) {
    namespace trace = sass::address_trace;
    AccessCount& count = traced.sites[site].count;
    const std::uint64_t used = std::popcount(sectors);
    ++count.requests;
    count.units += used;
    count.bytes += used * bytes_per_sector;
    if (trace::is_sampled(line, period_bits()))
      record({line, site << trace::Record::site_shift | sm << trace::Record::sm_shift | sectors});
  }

  // Makes a site of the TMA, and returns its index.
  std::uint32_t add_bulk_site(sass::Action action) {
    const std::uint32_t site = add_site(action, true);
    traced.sites[site].is_bulk_copy = true;
    return site;
  }

  // One copy by the TMA. It is counted and sampled as a probe would.
  void copy(std::uint32_t site, std::uint32_t sm, std::uint32_t box, std::uint64_t bytes) {
    namespace trace = sass::address_trace;
    AccessCount& count = traced.sites[site].count;
    ++count.requests;
    count.units += bytes / sass::sector_bytes;
    count.bytes += bytes;
    if (trace::hash_of(box) >> trace::box_density_bits >> (32 - period_bits()) == 0)
      record({box, site << trace::Record::site_shift | sm << trace::Record::sm_shift});
  }

  // Appends an instruction on a line of its own, which each warp runs `times` times.
  TracedInstruction& add(const std::string& opcode, std::uint64_t times = 1) {
    return traced.instructions.emplace_back(
        TracedInstruction{.place = {static_cast<std::uint32_t>(traced.instructions.size() + 1)},
                          .opcode = opcode,
                          .warps = times * warps(),
                          .starts_block = true,
                          .stall = 1,
                          .write_scoreboard = sass::no_scoreboard,
                          .read_scoreboard = sass::no_scoreboard});
  }

  [[nodiscard]] std::uint64_t warps() const {
    return traced.launch.blocks * traced.launch.warps_per_block;
  }

  // The stripes are taken to fill evenly.
  [[nodiscard]] unsigned period_bits() const {
    std::size_t records = 0;
    for (const auto& period : traced.trace) records += period.size();
    return sass::address_trace::period_bits_at(
        static_cast<std::uint32_t>(records / sass::address_trace::stripes));
  }

 private:
  void record(sass::address_trace::Record record) {
    traced.trace.resize(period_bits() - sass::address_trace::first_period_bits + 1);
    traced.trace.back().push_back(record);
  }
};

}  // namespace warpmeter::test

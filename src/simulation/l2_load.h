// How long traffic keeps the parts of L2 busy. They are those of ncu's lts__throughput.
#pragma once

#include "model/gpu_architectures.h"
#include "sass/access.h"

namespace warpmeter::simulation {

// The share of L2's clock in the highest SM clock, as on an H100 and an H200.
inline constexpr double l2_clock_ratio = 0.862;

// What some accesses of one kind ask of L2. ModelledAccess explains the fields.
struct L2Traffic {
  double requests = 0;
  double sectors = 0;
  double flits = 0;
  double remote_sectors = 0;
  double lookups = 0;
  double dram_sectors_read = 0;
  double dram_sectors_written = 0;
};

// `traffic` is a SiteTraffic or a ModelledAccess.
L2Traffic l2_traffic_of(const auto& traffic) {
  return {static_cast<double>(traffic.l2_requests),
          static_cast<double>(traffic.l2_sectors),
          static_cast<double>(traffic.request_flits),
          static_cast<double>(traffic.remote_sectors),
          static_cast<double>(traffic.l2_lookups),
          static_cast<double>(traffic.dram_bytes_read) / sass::sector_bytes,
          static_cast<double>(traffic.dram_bytes_written) / sass::sector_bytes};
}

// In cycles, summed over the slices.
class L2Load {
 public:
  void add(sass::Action action, const L2Traffic& traffic, const MemorySystem& memory);
  void add_fences(double sectors);
  [[nodiscard]] double busiest() const;

 private:
  double from_crossbar_ = 0;
  double to_crossbar_ = 0;
  double tags_ = 0;
  double fabric_ = 0;  // the link between the partitions
  double fills_ = 0;   // from DRAM
};

}  // namespace warpmeter::simulation

#include "simulation/l2_load.h"

#include <algorithm>

#include "simulation/traced_launch.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's counters on an H100. They are in cycles of a slice.
constexpr double read_request_cycles = 0.7;  // of its port on the crossbar
constexpr double fabric_read_cycles = 1.8;   // for each sector
constexpr double fabric_write_cycles = 1.5;
constexpr double fabric_request_cycles = 1.4;
constexpr double fabric_fence_cycles = 1.1;

// A partition asks the other for at least a pair of sectors. It sends one more request when it
// evicts its copy of a line, and it must evict one to make room for each that it reads.
double fabric_requests(bool is_read, const L2Traffic& traffic, const MemorySystem& memory) {
  const double remote_share = 1 - 1.0 / memory.l2_partitions;
  const double requests = remote_share * traffic.requests;
  if (!is_read) return requests + remote_share * traffic.dram_sectors_written / sectors_per_line;
  const double sectors_per_request = traffic.sectors / std::max(traffic.requests, 1.0);
  return 2 * std::min(requests, traffic.remote_sectors / std::max(sectors_per_request, 2.0));
}

}  // namespace

void L2Load::add(sass::Action action, const L2Traffic& traffic, const MemorySystem& memory) {
  const bool is_read = action == sass::Action::load;
  const double remote_requests = fabric_requests(is_read, traffic, memory);
  const double ecc_fills = traffic.lookups - traffic.sectors - traffic.remote_sectors;
  from_crossbar_ += is_read ? read_request_cycles * traffic.requests : traffic.flits;
  if (is_read) to_crossbar_ += traffic.sectors * sass::sector_bytes / memory.slice_bytes;
  tags_ += traffic.requests + remote_requests + ecc_fills;
  fabric_ += (is_read ? fabric_read_cycles : fabric_write_cycles) * traffic.remote_sectors +
             fabric_request_cycles * remote_requests;
  fills_ += traffic.dram_sectors_read;
}

void L2Load::add_fences(double sectors) {
  tags_ += sectors;
  fabric_ += fabric_fence_cycles * sectors;
}

double L2Load::busiest() const {
  return std::max({from_crossbar_, to_crossbar_, tags_, fabric_, fills_});
}

}  // namespace warpmeter::simulation

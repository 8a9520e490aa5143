#include "simulation/l2_port.h"

namespace warpmeter::simulation {
namespace {

// These are fitted to ncu's PC samples on an H100. They are the SM cycles that the port takes.
constexpr double cycles_per_read_line = 1.3;
constexpr double cycles_per_written_line = 1.5;
constexpr double cycles_per_written_sector = 0.4;

// So are these. They are in units of one sector that is on its way to or from DRAM.
constexpr double max_in_flight = 1400;
constexpr double size_of_line = 2;
constexpr double size_of_written_sector = 0.5;
constexpr double size_of_contended_sector = 40;  // all SMs share the queue before its line

// A store by the TMA keeps its shared memory while more sectors than this are waiting for L2.
constexpr double max_unserved_bulk_sectors = 600;

// The costs are means over all executions, so those that use DRAM bear them for the rest.
double share_that_uses_dram(const InstructionCost& cost) {
  return cost.is_store ? cost.l1_miss_chance : cost.l2_miss_chance;
}

double port_cycles_of(const InstructionCost& cost) {
  if (!cost.is_store) return cycles_per_read_line * cost.missed_lines;
  return cycles_per_written_line * cost.missed_lines +
         cycles_per_written_sector * cost.missed_sectors;
}

double size_in_l2(const InstructionCost& cost) {
  const double per_sector =
      (cost.is_store ? size_of_written_sector : 0) +
      (cost.contention_cycles > cost.l2_cycles ? size_of_contended_sector : 0);
  return size_of_line * cost.missed_lines + per_sector * cost.missed_sectors;
}

}  // namespace

L2Port::L2Port() : in_flight_(max_in_flight), unserved_bulk_stores_(max_unserved_bulk_sectors) {}

L2Port::Transfer L2Port::send(double time, const InstructionCost& cost, bool uses_dram) {
  const double in_l2 = size_in_l2(cost);
  const double in_dram = uses_dram ? cost.dram_sectors / share_that_uses_dram(cost) : 0;
  const double start = in_flight_.make_room(std::max(time, port_.free_at()), in_l2 + in_dram);
  const double sent = port_.serve(start, port_cycles_of(cost));
  double served = std::max(sent, serve_in_l2(start, cost));
  in_flight_.hold_until(served, in_l2);
  if (uses_dram) {
    served = std::max(served, serve_in_dram(start, cost));
    in_flight_.hold_until(served, in_dram);
  }
  return {sent, served};
}

L2Port::Transfer L2Port::send_bulk_copy(double time, const InstructionCost& cost, bool uses_dram) {
  const double served =
      std::max(serve_in_l2(time, cost), uses_dram ? serve_in_dram(time, cost) : 0);
  if (!cost.is_store) return {time, served};
  const double sent = unserved_bulk_stores_.make_room(time, cost.missed_sectors);
  unserved_bulk_stores_.hold_until(served, cost.missed_sectors);
  return {sent, served};
}

double L2Port::serve_in_l2(double time, const InstructionCost& cost) {
  const double end = l2_.serve(time, cost.l2_cycles / cost.l1_miss_chance);
  if (cost.contention_cycles == 0) return end;
  return std::max(end, contended_line_.serve(time, cost.contention_cycles / cost.l1_miss_chance));
}

double L2Port::serve_in_dram(double time, const InstructionCost& cost) {
  return dram_.serve(time, cost.dram_cycles / share_that_uses_dram(cost));
}

}  // namespace warpmeter::simulation

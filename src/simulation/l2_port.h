// Times one SM's requests from its port on the crossbar through its share of L2 and DRAM.
#pragma once

#include "simulation/instruction_costs.h"
#include "simulation/queues.h"

namespace warpmeter::simulation {

// Loads that have missed in L1 and stores leave the SM in one order. L2 takes only so many at once,
// and the others wait in the SM. That is why a kernel with many loads in flight waits at its EXIT.
class L2Port {
 public:
  struct Transfer {
    double sent = 0;    // it has left the SM
    double served = 0;  // L2 and DRAM have done their work for it, apart from their latencies
  };

  L2Port();

  // Requests must come in the order of their times.
  Transfer send(double time, const InstructionCost& cost, bool uses_dram);
  // The TMA has its own way out of the SM.
  Transfer send_bulk_copy(double time, const InstructionCost& cost, bool uses_dram);

 private:
  double serve_in_l2(double time, const InstructionCost& cost);
  double serve_in_dram(double time, const InstructionCost& cost);

  Server port_;
  Pool in_flight_;
  Buffer unserved_bulk_stores_;
  Server l2_;
  Server dram_;
  Server contended_line_;
};

}  // namespace warpmeter::simulation

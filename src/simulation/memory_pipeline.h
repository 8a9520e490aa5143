// Times one SM's requests through L1, and through its share of L2 and DRAM.
#pragma once

#include "simulation/instruction_costs.h"
#include "simulation/queues.h"

namespace warpmeter::simulation {

// Requests must come in the order of their times.
class MemoryPipeline {
 public:
  MemoryPipeline();

  // A load, a store, or anything else that goes through the LSU.
  Service request(double time, const InstructionCost& cost);
  // Returns when a wgmma has read its operands from shared memory.
  double read_operands(double time, const InstructionCost& cost);
  // Returns when a copy by the TMA has filled its shared memory, or has no more need of it.
  double bulk_copy(double time, const InstructionCost& cost);

 private:
  [[nodiscard]] double accepts_store_at(double time) const;
  [[nodiscard]] double accepts_miss_at(double time, const InstructionCost& cost) const;
  double miss_cycles(double time, const InstructionCost& cost, bool reads_dram);
  double draw();

  Queue in_flight_;
  Server l1_;
  Server l2_;
  Server dram_;
  double latest_fill_ = 0;  // when the data of the latest load to miss arrives
  double latest_load_ = 0;  // when that of all global loads so far has arrived
  std::uint64_t draws_ = 0;
};

}  // namespace warpmeter::simulation

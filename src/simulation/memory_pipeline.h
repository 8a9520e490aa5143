// Times one SM's requests through L1, and through its share of L2 and DRAM.
#pragma once

#include <deque>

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
  Service overtake(double time, const InstructionCost& cost);
  double miss_cycles(double time, const InstructionCost& cost, bool reads_dram);
  double draw();

  Queue in_flight_;
  // The global accesses that L1 has yet to accept. Each is `done` when L1 has served it.
  std::deque<Service> queued_;
  Queue overtaking_;          // the instructions that go past those
  double overtaking_at_ = 0;  // when L1 can serve the next of them
  Server l1_;
  Server l2_;
  Server dram_;
  double latest_fill_ = 0;  // when the data of the latest load to miss arrives
  std::uint64_t draws_ = 0;
};

}  // namespace warpmeter::simulation

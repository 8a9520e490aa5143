// Times one SM's requests through L1, and adds the latencies of L2 and DRAM to those that miss.
#pragma once

#include "simulation/broadcast_misses.h"
#include "simulation/l2_port.h"

namespace warpmeter::simulation {

// Requests must come in the order of their times. Instructions are named by their numbers, and
// warps and thread blocks by their slots in the SM.
class MemoryPipeline {
 public:
  // The waits for cold caches are multiplied by `cold_start_scale`.
  MemoryPipeline(const TracedLaunch& launch, std::span<const InstructionCost> costs,
                 double cold_start_scale);

  void start_block(std::size_t block) { broadcast_misses_[block] = {}; }

  [[nodiscard]] double has_room_at() const;
  // A load, a store, or anything else that goes through the LSU.
  Service request(double time, std::uint32_t number, std::size_t warp);
  // Returns when a wgmma has read its operands from shared memory.
  double read_operands(double time, std::uint32_t number);
  // Returns when a copy by the TMA has filled its shared memory, or has no more need of it.
  double bulk_copy(double time, std::uint32_t number);

 private:
  enum class Source : std::uint8_t { l1, l2, dram };

  // What one instruction's earlier executions did.
  struct History {
    double chance = 0;  // the latest, from 0 up to 1
    std::optional<double> first_fill;
  };

  Source next_source(std::uint32_t number);
  Service serve(double time, std::uint32_t number, std::size_t warp);
  Service broadcast_load(double time, std::uint32_t number, std::size_t warp);
  Service load(double time, std::uint32_t number, Source source, double& latest_return);
  Service store(double time, const InstructionCost& cost);
  double arrival_of(L2Port::Transfer transfer, const InstructionCost& cost, Source source);
  double draw();

  const std::span<const InstructionCost> costs_;
  const double cold_start_scale_;
  const unsigned warps_per_block_;
  std::vector<History> histories_;      // parallel to `costs_`
  std::vector<double> latest_returns_;  // when each warp's latest global load has its data
  std::vector<BroadcastMisses> broadcast_misses_;
  std::uint64_t draws_ = 0;

  double latest_request_ = 0;
  Queue loads_before_l1_;  // those from global memory to registers
  Queue others_before_l1_;
  Buffer missed_lines_;   // those that L1 has set aside for data that is on its way
  Buffer unsent_stores_;  // their sectors, until they leave the SM
  Server l1_;
  L2Port l2_port_;
};

}  // namespace warpmeter::simulation

// What each instruction of a launch takes of the SM and of the memory system, on average.
#pragma once

#include "simulation/caches.h"

namespace warpmeter::simulation {

// Where an instruction goes once it has issued.
enum class Route : std::uint8_t {
  fixed_latency,  // down a pipe of its scheduler
  queued,         // through a queue to a slow pipe of its scheduler
  wgmma,          // likewise, and it completes in a group
  memory,         // through the SM's queue to L1 or shared memory
  barrier,
  exit,
};

// Times are in SM cycles. Those of L2 and DRAM are of this SM's share of them.
struct InstructionCost {
  Route route = Route::fixed_latency;
  Pipe pipe = Pipe::issue;
  double pipe_cycles = 0;        // of one scheduler's part of the pipe
  double latency = 0;            // until its result is ready, if it hits in L1 and nothing queues
  Wait wait = Wait::arithmetic;  // what a wait for it counts as

  double l1_cycles = 0;
  double l2_cycles = 0;
  double dram_cycles = 0;
  double l1_miss_chance = 0;  // that any of its sectors misses
  double l2_miss_chance = 0;
  bool is_store = false;  // nothing waits for it but a fence
  bool copies_to_shared = false;
  bool is_fence = false;
};

// The result is parallel to `launch.instructions`, and `traffic` to `launch.sites`.
std::vector<InstructionCost> instruction_costs(const TracedLaunch& launch,
                                               std::span<const SiteTraffic> traffic);

}  // namespace warpmeter::simulation
